// Keeps the keyboard's place when the focused element is removed, hidden or disabled.

const CONTROLS = "a, button, input, select, textarea, iframe, [contenteditable]";

const isUsable = (element: Element): boolean => element.checkVisibility() && !element.closest("[inert], :disabled");

/**
 * Lists where the focus may go when `element` is lost, nearest first. Other controls are left out, so that a key which
 * was meant for `element` cannot set them off.
 */
function placesNear(element: Element): Element[] {
  const { parentElement: parent, nextElementSibling: next, previousElementSibling: previous } = element;
  if (!parent || parent === document.body || element.matches("dialog")) return [];
  const neighbours = [next, previous].filter((other) => other !== null).filter((other) => !other.matches(CONTROLS));
  return [...neighbours, parent, ...placesNear(parent)];
}

/** Focuses any element, such as a container, without making it a stop for the Tab key. */
function focusElement(element: HTMLElement): void {
  if (!element.hasAttribute("tabindex") && !element.matches(CONTROLS)) {
    element.tabIndex = -1;
    element.addEventListener("blur", () => document.hasFocus() && element.removeAttribute("tabindex"), { once: true });
  }
  element.focus({ preventScroll: true });
}

/** From now on, a focus that would fall to the page's body goes to the nearest thing that is still on show. */
export function keepFocus(): void {
  let focused: Element | undefined;
  let [inDialog, inPage]: [Element[], Element[]] = [[], []];

  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof Element)) return;
    focused = target;
    if (target.closest("dialog")) inDialog = placesNear(target);
    else [inDialog, inPage] = [[], [target, ...placesNear(target)]];
  });

  function recover(): void {
    const active = document.activeElement;
    // A click on plain text also leaves the body focused, but then the browser remembers the place.
    if (!focused || (active !== document.body && active !== focused) || isUsable(focused)) return;
    const place = [...inDialog, ...inPage].find((each) => each instanceof HTMLElement && isUsable(each));
    if (place) focusElement(place as HTMLElement);
  }

  let frame = 0;
  function recoverSoon(): void {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(recover);
  }
  new MutationObserver(recoverSoon).observe(document.body, { subtree: true, childList: true, attributes: true });
  addEventListener("resize", recoverSoon);
}
