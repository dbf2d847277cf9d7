import { Component, type ReactNode } from "react";

/** Keeps a part that fails from blanking the whole page. */
export class Boundary extends Component<{ fallback?: ReactNode; children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      this.props.fallback ?? (
        <p className="banner error" role="alert">
          This could not be shown.{" "}
          <button type="button" className="link" onClick={() => location.reload()}>
            Reload the page
          </button>{" "}
          once the daemon runs.
        </p>
      )
    );
  }
}
