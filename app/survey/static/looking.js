// Looking more closely: one stimulus as large as the window, and the divide between two pictures.

// Everything but `node` and its clock is put out of the keyboard's reach, or back within it.
function shutOutRest(node, shut) {
  for (; !node.matches(".sheet"); node = node.parentElement) {
    for (const other of node.parentElement.children) other.inert = shut && other !== node && !other.matches(".clock");
  }
}

// `onEnlarge` gets the figure that now fills the window, or null.
export function offerCloserLook(root, measures, { on, onEnlarge }) {
  const figures = [...root.querySelectorAll("figure")];
  for (const button of root.querySelectorAll(".enlarge")) {
    const figure = button.closest("figure");
    const toggle = () => {
      const enlarged = root.classList.toggle("enlarged");
      figure.classList.toggle("chosen", enlarged);
      [button.textContent, button.dataset.other] = [button.dataset.other, button.textContent];
      shutOutRest(root, enlarged);
      const seen = root.matches(".wipe") ? figures : [figure];
      for (const each of enlarged ? seen : []) measures.enlargements[figures.indexOf(each)] += 1;
      button.focus();
      onEnlarge(enlarged ? figure : null);
    };
    measures.enlargements ??= figures.map(() => 0);
    on(button, "click", toggle);
    on(document, "keydown", ({ key }) => key === "Escape" && figure.matches(".chosen") && toggle());
  }

  const divide = root.querySelector(".divide");
  if (!divide) return;
  measures.slider_moves ??= 0;
  const draw = () => root.style.setProperty("--divide", `${divide.value}%`);
  on(divide, "input", draw);
  on(divide, "change", () => (measures.slider_moves += 1));

  const frame = root.querySelector(".frame");
  let grabbedAt;
  const drag = ({ pointerId, clientX }) => {
    if (!frame.hasPointerCapture(pointerId)) return;
    const { left, width } = frame.getBoundingClientRect();
    divide.value = (100 * (clientX - left)) / width;
    draw();
  };
  on(frame, "pointerdown", ({ pointerId }) => {
    grabbedAt = divide.value;
    frame.setPointerCapture(pointerId);
  });
  on(frame, "pointermove pointerup", drag);
  on(frame, "lostpointercapture", () => (measures.slider_moves += Number(divide.value !== grabbedAt)));
}
