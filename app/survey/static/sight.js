// How much of a video has played while it was on the screen.

const LEAST_SHARE_IN_SIGHT = 0.75;
// A video that has ended is whole, though browsers report its first and last moments loosely.
const LOOSE_SECONDS = 0.25;

function shareOnScreen(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  const screen = document.documentElement.clientHeight;
  const showing = Math.min(bottom, screen) - Math.max(top, 0);
  return height ? showing / Math.min(height, screen) : 0;
}

export const inSight = (video) => shareOnScreen(video) > LEAST_SHARE_IN_SIGHT;
const isWhole = (node) => shareOnScreen(node) > 0.99;

// Scrolls to the whole player or, where the window cannot hold it, to the first of these videos.
export function bringIntoSight(player, videos) {
  const [first] = videos;
  const figures = videos.map((video) => video.closest("figure"));
  if (!figures.every(isWhole)) player.scrollIntoView({ block: "nearest" });
  if (!figures.every(isWhole)) figures[0].scrollIntoView({ block: "start" });
  if (first && !isWhole(first)) first.scrollIntoView({ block: "center" });
}

export class Seen {
  #ranges = [];
  // Where the video stood at the last look, if it was then in sight.
  #from = null;
  #ended = false;

  constructor(video) {
    this.video = video;
  }

  // Call this as the video plays, and whenever it may have come into sight or left it.
  look() {
    const { currentTime, seeking, ended } = this.video;
    if (!seeking && this.#from !== null && currentTime > this.#from) this.#add(this.#from, currentTime);
    this.#ended ||= ended;
    this.skip();
  }

  // What lies between the last look and now was not played.
  skip() {
    this.#from = inSight(this.video) ? this.video.currentTime : null;
  }

  get share() {
    const { duration } = this.video;
    const seconds = this.#ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    if (this.#ended && seconds > 0 && seconds > duration - LOOSE_SECONDS) return 1;
    return duration ? Math.min(seconds / duration, 1) : 0;
  }

  #add(start, end) {
    const touching = this.#ranges.filter(([from, to]) => from <= end && to >= start);
    const edges = [start, end, ...touching.flat()];
    this.#ranges = this.#ranges.filter((range) => !touching.includes(range));
    this.#ranges.push([Math.min(...edges), Math.max(...edges)]);
  }
}
