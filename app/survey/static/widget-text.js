// Counts the characters that are typed into each text box, and those that arrive in one piece. No text is kept.

const [TYPED, PASTED] = [0, 1];
const PASTING = /^insertFrom(Paste|Drop|Yank)/;
// More than a word that a phone's keyboard completes. Its clipboard does not always say that it pastes.
const LONGEST_TYPED = 30;

// In code points, as the server counts.
const size = (text) => [...text].length;

export function start(form, signal, measures) {
  for (const box of form.querySelectorAll("[data-counted]")) {
    const counts = (measures[`text-${box.name}`] ??= [0, 0]);
    let kept = size(box.value);
    const before = () => (kept = size(box.value.slice(0, box.selectionStart) + box.value.slice(box.selectionEnd)));
    const after = ({ inputType = "" }) => {
      const added = Math.max(size(box.value) - kept, 0);
      kept = size(box.value);
      if (inputType.startsWith("history")) return;
      counts[PASTING.test(inputType) || added > LONGEST_TYPED ? PASTED : TYPED] += added;
    };
    box.addEventListener("beforeinput", before, { signal });
    box.addEventListener("input", after, { signal });
  }
}

export function refresh() {}
