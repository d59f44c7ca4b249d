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
  on(divide, "input", () => root.style.setProperty("--divide", `${divide.value}%`));
  on(divide, "change", () => (measures.slider_moves += 1));
}
