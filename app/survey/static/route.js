// Playing a level, a move at a time. One file holds all its states, so no move waits for the network.
// The moves are kept in a hidden field, by position, and so are part of the page's draft.

const RETRY_MS = 3000;
const BARRED = -1;

async function fetchLevel(name, signal) {
  const response = await fetch(`clips/${name}`, { signal });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const level = await new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json();
  const sheet = Object.assign(new Image(), { src: `data:image/png;base64,${level.sheet}` });
  await sheet.decode();
  return { ...level, sheet };
}

export class Route {
  #level;
  #moves = [];
  #states = [0];

  constructor(root, { signal, onFailure }) {
    Object.assign(this, { root, signal, onFailure });
    this.question = root.closest(".question");
    this.field = root.querySelector("input");
    this.canvas = root.querySelector("canvas");
    this.buttons = [...root.querySelectorAll("[data-move]")];
    this.most = Number(root.dataset.most);
    root.addEventListener("click", ({ target }) => this.#press(target.closest("button")), { signal });
    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    this.#load();
  }

  async #load(isFirstTry = true) {
    const trouble = this.root.querySelector(".alert");
    try {
      this.#level = await fetchLevel(this.root.dataset.level, this.signal);
    } catch (error) {
      if (this.signal.aborted) return;
      trouble.hidden = false;
      if (isFirstTry) this.onFailure(this.root.dataset.level, String(error));
      return setTimeout(() => this.#load(false), RETRY_MS);
    }
    trouble.hidden = true;
    for (const move of this.field.value.match(/\d+/g) ?? []) this.#make(Number(move));
    this.root.classList.add("ready");
    this.#show();
  }

  // The keys belong to the question that has the focus, or else to the page's first route.
  #onKey(event) {
    const { target, key } = event;
    const owner = target.closest?.(".question") ?? document.querySelector(".question:has(.route):not([hidden])");
    if (owner !== this.question || target.matches?.("input") || event.altKey || event.ctrlKey || event.metaKey) return;
    const button = [...this.root.querySelectorAll("button")].find((each) => each.getAttribute("aria-keyshortcuts") === key);
    if (!button || this.#isLocked) return;
    event.preventDefault();
    if (!event.repeat) this.#press(button);
  }

  get #isLocked() {
    return !this.#level || this.field.matches(":disabled") || this.question.inert;
  }

  #after(move) {
    return this.#moves.length < this.most ? (this.#level.rows[this.#states.at(-1)][1 + move] ?? BARRED) : BARRED;
  }

  #make(move) {
    const after = this.#after(move);
    if (after === BARRED) return;
    this.#moves.push(move);
    this.#states.push(after);
  }

  #press(button) {
    if (!button || this.#isLocked) return;
    if (button.dataset.move) this.#make(Number(button.dataset.move));
    else {
      this.#moves.length = button.matches(".undo") ? Math.max(this.#moves.length - 1, 0) : 0;
      this.#states.length = this.#moves.length + 1;
    }
    this.#show();
    this.field.value = this.#moves;
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #show() {
    this.#draw();
    // Not `disabled`, which would take the focus away from whoever plays by keyboard.
    const isBarred = (button) => this.#after(Number(button.dataset.move)) === BARRED;
    for (const button of this.buttons) button.setAttribute("aria-disabled", isBarred(button));
    for (const button of this.root.querySelectorAll(".undo, .restart")) button.setAttribute("aria-disabled", !this.#moves.length);
    const status = this.root.querySelector("[role=status]");
    const hasEnded = this.#moves.length < this.most && this.buttons.every(isBarred);
    status.textContent = status.dataset[hasEnded ? "ended" : "count"].replace("{made}", this.#moves.length);
  }

  #draw() {
    const { side, sheet, ground, pictures, rows } = this.#level;
    const tiles = [...ground];
    const changes = pictures[rows[this.#states.at(-1)][0]];
    for (let at = 0; at < changes.length; at += 2) tiles[changes[at]] = changes[at + 1];
    const corner = (number, across) => [(number % across) * side, Math.floor(number / across) * side, side, side];
    const [pen, columns] = [this.canvas.getContext("2d"), Math.ceil(this.canvas.width / side)];
    tiles.forEach((tile, place) => pen.drawImage(sheet, ...corner(tile, sheet.width / side), ...corner(place, columns)));
  }
}
