// One page: its form, its telemetry, and the draft that survives a reload.

import { Countdown, now } from "./clock.js";
import { Player } from "./player.js";
import { fitScales, showFollowers } from "./questions.js";
import { savedDraft } from "./storage.js";

// A control's script exports start(form, signal, measures) and refresh(form), which runs after each input.
const controls = await Promise.all([...document.querySelectorAll("link.widget")].map(({ href }) => import(href)));
// The second click of a double click must not land on the next page.
const SETTLE_MS = 500;
const RETRY_MS = 5000;
// Just under what the server accepts in one message.
const MAX_FIELD_BYTES = 1_000_000;
const FOCUSABLE = "input:not([type=hidden]), textarea, select, canvas";

function readFields(form) {
  const fields = {};
  for (const input of form.querySelectorAll("input[name], textarea, select")) {
    const chosen = ["radio", "checkbox"].includes(input.type) ? input.checked : input.value !== "";
    if (chosen) (fields[input.name] ??= []).push(input.value);
  }
  return fields;
}

function writeFields(form, fields) {
  for (const input of form.querySelectorAll("input[name], textarea, select")) {
    const values = Object.hasOwn(fields, input.name) ? fields[input.name] : [];
    if (["radio", "checkbox"].includes(input.type)) input.checked = values.includes(input.value);
    else input.value = values[0] ?? "";
  }
}

const bytes = (value) => new Blob([JSON.stringify(value)]).size;

function pageMessage(action, step, fields, measures) {
  const viewport = { viewport_width: window.innerWidth, viewport_height: window.innerHeight };
  return { action, step, fields, telemetry: { ...structuredClone(measures), ...viewport } };
}

// Nobody can shorten a text once time is up, so one that is too long must not hold back the rest.
function timeUpMessage({ step, fields, measures }) {
  const entries = Object.entries(fields).sort(([, a], [, b]) => bytes(a) - bytes(b));
  while (bytes(entries) > MAX_FIELD_BYTES) entries.pop();
  return pageMessage("time_up", step, Object.fromEntries(entries), measures);
}

// What this tab still had to send for a step before `step`, if anything.
export function leftBehind(token, step) {
  const draft = savedDraft.read();
  if (draft?.key !== `${token}/${draft?.step}` || !(draft.step < step)) return null;
  if (draft.unsent) return { ...draft.unsent, attempt: 1 };
  return draft.clock && Object.keys(draft.fields).length ? timeUpMessage(draft) : null;
}

export class Page {
  #closing = new AbortController();
  #shownAt = now();
  #countedUntil = this.#shownAt;
  #hidden = document.hidden;
  #sending = false;
  #countdown;
  #finish;

  constructor(sheet, view, channel, token) {
    Object.assign(this, { sheet, view, channel });
    // Resolves to the view that follows this one.
    this.next = new Promise((resolve) => (this.#finish = resolve));
    sheet.innerHTML = view.html;
    window.scrollTo(0, 0);
    sheet.querySelector("h1").focus({ preventScroll: true });
    this.#on(sheet, "click", (event) => this.#ignoreSecondClick(event), true);
    this.#on(sheet.querySelector(".copy"), "click", (event) => this.#copyCode(event.target));

    this.form = sheet.querySelector("form");
    if (this.form) this.#startForm(`${token}/${view.step}`, `${token}/${this.form.dataset.page}`);
    else if (["shown", "stored", "stale"].includes(view.status)) savedDraft.write(null);
  }

  close() {
    this.#closing.abort();
  }

  #on(target, event, act, capture = false) {
    target?.addEventListener(event, act, { capture, signal: this.#closing.signal });
  }

  #ignoreSecondClick(event) {
    if (event.detail < 2 || now() - this.#shownAt > SETTLE_MS) return;
    event.preventDefault();
    event.stopPropagation();
  }

  #startForm(key, page) {
    const draft = savedDraft.read();
    const measures = { seconds: 0, hidden_seconds: 0, replays: 0, stalls: 0, coverage: null };
    // A second try at the same page starts from the answers of the first.
    const fields = draft?.page === page ? draft.fields : {};
    this.draft = draft?.key === key ? draft : { key, page, fields, measures, unsent: null };
    this.draft.step = this.view.step;
    writeFields(this.form, this.draft.fields);
    this.#startClock();
    for (const control of controls) control.start(this.form, this.#closing.signal, this.draft.measures);
    this.#refresh();

    this.#on(this.form, "input", () => this.#refresh());
    this.#on(window, "resize", () => fitScales(this.form));
    // Not on "change": that comes as Continue is pressed, and would move it from under the pointer.
    this.#on(this.form, "input", ({ target }) => this.#unmark(target.closest(".question")));
    this.#on(document, "visibilitychange", () => this.#keepDraft());
    this.#on(window, "pagehide", () => this.#keepDraft());
    // Enter on a radio button or in a number would otherwise send a half-answered page.
    this.#on(this.form, "keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    this.#on(this.form, "submit", (event) => {
      event.preventDefault();
      const { name, value } = event.submitter;
      this.#send("submit", { ...readFields(this.form), ...(name && { [name]: [value] }) });
    });
    for (const button of this.form.querySelectorAll(".clear")) {
      this.#on(button, "click", () => this.#clear(button.closest(".question")));
    }
    this.#on(this.form.querySelector(".give-up"), "click", () => this.#send("give_up", {}));

    const stage = this.form.querySelector(".player");
    if (stage?.matches(".once")) this.#startPressing(key);
    else if (stage) this.#startPlayer(stage);
    else this.#preload();
    for (const root of this.form.querySelectorAll(".route")) this.#startRoute(root);
    if (this.draft.unsent) this.#deliver(this.draft.unsent, true);
  }

  // After a reload the clock goes on from where it stood, so that reloading gains and loses nothing.
  #startClock() {
    const face = this.sheet.querySelector(".clock");
    if (!face) return;
    const { clock } = this.draft;
    this.#countdown = new Countdown(face, this.#closing.signal, () => this.#send("time_up"));
    this.#countdown.start(clock ? clock.left - Math.max(0, Date.now() - clock.at) / 1000 : this.view.seconds_left);
  }

  get #timeIsUp() {
    return this.#countdown?.secondsLeft === 0;
  }

  #refresh() {
    showFollowers(this.form);
    for (const control of controls) control.refresh(this.form);
    fitScales(this.form);
    this.#keepDraft();
  }

  #startPlayer(stage) {
    new Player(stage, this.draft.measures, {
      texts: this.view.texts,
      signal: this.#closing.signal,
      onWatched: () => (this.form.querySelector(".answers").disabled = false),
      onLoaded: () => this.#preload(),
      onFailure: this.#reportFailure,
    });
  }

  #reportFailure = (clip, reason) =>
    this.channel.ask({ action: "clip_failed", step: this.view.step, clip, reason: reason.slice(0, 200) });

  async #startPressing(key) {
    const { signal } = this.#closing;
    const begin = async (ticket, onSilence) => {
      const reply = await this.channel.ask({ action: "begin", step: this.view.step, ticket }, onSilence);
      if (["stale", "unknown"].includes(reply.status)) this.#finish(reply);
      return reply;
    };
    const script = await this.#import("./pressing.js");
    if (script) new script.Pressing(this.form, this.draft.measures, { key, signal, begin, onFailure: this.#reportFailure });
  }

  async #startRoute(root) {
    const script = await this.#import("./route.js");
    if (script) new script.Route(root, { signal: this.#closing.signal, onFailure: this.#reportFailure });
  }

  // A script that only some pages need. Nothing, if it failed to load or the page has gone.
  async #import(path) {
    const script = await import(path).catch(() => null);
    if (this.#closing.signal.aborted) return null;
    // A browser remembers a failed import until the page is loaded again.
    if (!script) setTimeout(() => location.reload(), RETRY_MS);
    return script;
  }

  // Fills the browser's cache with the next clips, once this page's own have loaded.
  #preload() {
    for (const clip of this.view.preload.splice(0)) {
      fetch(`clips/${clip}`, { priority: "low" }).then((response) => response.blob()).catch(() => {});
    }
  }

  #clear(question) {
    writeFields(question, {});
    question.querySelector(FOCUSABLE).focus();
    this.#refresh();
  }

  #keepDraft() {
    const seconds = (now() - this.#countedUntil) / 1000;
    this.draft.measures.seconds += seconds;
    if (this.#hidden) this.draft.measures.hidden_seconds += seconds;
    this.#countedUntil += 1000 * seconds;
    this.#hidden = document.hidden;
    // This is what keeps the limit: nothing that is entered after it reaches the draft, or the server.
    if (this.#timeIsUp) writeFields(this.form, this.draft.fields);
    else this.draft.fields = readFields(this.form);
    if (this.#countdown) this.draft.clock = { left: this.#countdown.secondsLeft, at: Date.now() };
    savedDraft.write(this.draft);
  }

  #send(action, fields) {
    if (this.#sending) return;
    this.#keepDraft();
    if (this.#timeIsUp && action !== "give_up") return this.#deliver(timeUpMessage(this.draft));
    if (bytes(fields) > MAX_FIELD_BYTES) return this.#announce(".alert.outcome", this.view.texts.too_much_text);
    this.#deliver(pageMessage(action, this.view.step, fields, this.draft.measures));
  }

  async #deliver(message, again = false) {
    this.#setSending(message);
    this.#announce(".alert.outcome", "");
    const reply = await this.channel.ask({ ...message, attempt: Number(again) }, () =>
      this.#announce(".note.outcome", this.view.texts.offline),
    );
    this.#announce(".note.outcome", "");
    if (reply.status === "fault") this.#announce(".alert.outcome", this.view.texts.not_saved);
    // Against the clock, answers stay as they were sent, and so keep the time that they were given in.
    if (reply.status === "fault" && this.view.seconds_left !== null) {
      return setTimeout(() => this.#deliver(message, true), RETRY_MS);
    }
    this.#setSending(null);
    if (reply.status === "fault") return;
    if (reply.status !== "invalid") return this.#finish(reply);
    if (reply.seconds_left) return this.#countdown.start(reply.seconds_left);
    if (this.#timeIsUp) return setTimeout(() => this.#send("time_up"), SETTLE_MS);
    if (reply.obstacle === "window_too_small") this.form.querySelector(".give-up").hidden = false;
    this.#showProblems(reply.problems);
  }

  // While answers are on their way they cannot be edited, so what is stored is what is shown.
  #setSending(unsent) {
    this.#sending = unsent !== null;
    this.draft.unsent = unsent;
    this.#keepDraft();
    for (const question of this.form.querySelectorAll(".question")) question.inert = this.#sending;
    for (const button of this.form.querySelectorAll("[type=submit]")) button.ariaDisabled = this.#sending;
  }

  #announce(selector, text) {
    const node = this.form.querySelector(selector);
    if (node.textContent === text) return;
    node.textContent = text;
    if (text) node.scrollIntoView({ block: "nearest" });
  }

  #mark(question, problem) {
    if (!question) return;
    question.querySelector(".problem").textContent = problem;
    for (const input of question.querySelectorAll("input, textarea, select")) input.ariaInvalid = !!problem;
  }

  // The call to mend the answers goes with the last of their problems.
  #unmark(question) {
    if (!question?.querySelector(".problem").textContent) return;
    this.#mark(question, "");
    const problems = [...this.form.querySelectorAll(".question:not([hidden]) .problem")];
    if (!problems.some((each) => each.textContent)) this.#announce(".alert.outcome", "");
  }

  #showProblems(problems) {
    const questions = [...this.form.querySelectorAll(".question")];
    const problemOf = ({ dataset: { id } }) => (Object.hasOwn(problems, id) ? problems[id] : "");
    for (const question of questions) this.#mark(question, problemOf(question));
    const first = questions.find(problemOf);
    this.#announce(".alert.outcome", first ? this.view.texts.fix_answers : Object.values(problems)[0]);
    first?.querySelector(FOCUSABLE).focus({ preventScroll: true });
    first?.scrollIntoView({ block: "center" });
  }

  async #copyCode(button) {
    const code = this.sheet.querySelector(".code code");
    getSelection().selectAllChildren(code);
    // Without TLS there is no clipboard; the code is then left selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = button.dataset.done;
  }
}
