// Keeps the transcript at its end while it grows, unless the reader has gone up.
import { find } from "../core/dom.js";

const scroller = find("div", "scroller");
const latest = find("button", "latest");
let pinned = true;
let lastTop = 0;

const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

export function scrollToEnd() {
  pinned = true;
  update();
}

function update() {
  if (pinned) scroller.scrollTop = scroller.scrollHeight;
  latest.hidden = distanceToEnd() < 80;
}

scroller.onscroll = () => {
  // The content may have grown since the last scroll, so only a move upward lets go.
  if (distanceToEnd() < 8) pinned = true;
  else if (scroller.scrollTop < lastTop) pinned = false;
  lastTop = scroller.scrollTop;
  latest.hidden = pinned || distanceToEnd() < 80;
};

// A card that is opened stays where it is.
scroller.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("summary, .earlier")) pinned = false;
});

latest.onclick = scrollToEnd;
const observer = new ResizeObserver(update);
observer.observe(scroller);
observer.observe(find("div", "transcript"));
