// Counts down a page's time limit. The server says how much is left, so a reload gains nothing.

const TICK_MS = 200;
const NEARLY_UP_SECONDS = 10;

export function startClock(clock, seconds, signal, onTimeUp) {
  const deadline = performance.now() + 1000 * seconds;
  const [face, warning] = [clock.querySelector("[role=timer]"), clock.querySelector("[role=status]")];
  const tick = () => {
    const left = Math.max(0, Math.ceil((deadline - performance.now()) / 1000));
    face.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    clock.classList.toggle("nearly-up", left <= NEARLY_UP_SECONDS);
    if (left === NEARLY_UP_SECONDS && !warning.textContent) warning.textContent = warning.dataset.text;
    if (left) return;
    clearInterval(timer);
    onTimeUp();
  };
  const timer = setInterval(tick, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  tick();
}
