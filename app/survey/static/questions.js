// How a page's questions arrange themselves.

// Shows each question that follows others when their answers call for it. The server decides alike.
export function showFollowers(form) {
  const holds = ({ name, any, none }) => {
    const inputs = form.querySelectorAll(`.question:not([hidden]) [name="${name}"]:checked`);
    const chosen = [...inputs].map((input) => Number(input.value));
    return chosen.some((at) => any.includes(at)) && !chosen.some((at) => none.includes(at));
  };
  for (const question of form.querySelectorAll("[data-follows]")) {
    question.hidden = !JSON.parse(question.dataset.follows).every((leaders) => leaders.some(holds));
  }
}

export function fitScales(form) {
  const scales = [...form.querySelectorAll(".scale")];
  for (const scale of scales) scale.classList.remove("stacked");
  const tight = scales.filter((scale) => scale.scrollWidth > scale.clientWidth + 1);
  for (const scale of tight) scale.classList.add("stacked");
}
