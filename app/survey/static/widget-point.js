// Questions that are answered by a point on a stimulus. The point is kept in a hidden field, as "x,y".

function* targets(form) {
  for (const field of form.querySelectorAll("input[data-position]")) {
    const question = field.closest(".question");
    const frame = form.querySelectorAll(".frame")[field.dataset.position - 1];
    yield { field, question, frame, sliders: [...question.querySelectorAll("[type=range]")] };
  }
}

export function start(form, signal) {
  for (const { field, question, frame, sliders } of targets(form)) {
    const place = (shares) => {
      if (field.matches(":disabled") || question.inert || question.hidden) return;
      field.value = shares.map((share) => Math.min(Math.max(share, 0), 1).toFixed(4));
      for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, { bubbles: true }));
    };
    const onClick = ({ clientX, clientY }) => {
      const box = frame.getBoundingClientRect();
      place([(clientX - box.left) / box.width, (clientY - box.top) / box.height]);
    };
    frame.classList.add("target");
    frame.addEventListener("click", onClick, { signal });
    for (const slider of sliders) {
      slider.addEventListener("input", () => place(sliders.map((each) => each.value / 100)), { signal });
    }
  }
}

export function refresh(form) {
  for (const { field, question, frame, sliders } of targets(form)) {
    const percents = field.value ? field.value.split(",").map((share) => 100 * share) : [50, 50];
    const mark = frame.querySelector(".mark");
    mark.hidden = !field.value || question.hidden;
    Object.assign(mark.style, { left: `${percents[0]}%`, top: `${percents[1]}%` });
    sliders.forEach((slider, axis) => (slider.value = percents[axis]));
    question.classList.toggle("marked", !!field.value);
  }
}
