/** Pass this as a `ref`, and the element scrolls into view when it appears. */
export const reveal = (element: HTMLElement | null): void =>
  element?.scrollIntoView({ inline: "nearest", block: "nearest" });

const feed = () => document.querySelector(".conversation .feed");

/** The feed is laid out from the bottom, so its end is at 0. */
export const scrollFeedToEnd = (): void => feed()?.scrollTo(0, 0);

export const pageFeed = (direction: 1 | -1): void => feed()?.scrollBy(0, (innerHeight / 2) * direction);
