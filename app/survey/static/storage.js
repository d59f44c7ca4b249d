// Browser storage, which may be blocked or full. The survey works without it, bar resuming.

function slot(area, name) {
  const key = `rightreason:${location.pathname}:${name}`;
  return {
    read() {
      try {
        return JSON.parse(window[area].getItem(key));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[area].setItem(key, JSON.stringify(value));
      } catch {
        // Nothing is lost: the page still holds the value.
      }
    },
  };
}

export const savedToken = slot("localStorage", "token");
// A tab keeps its own participant, even when someone else enters in another tab.
export const tabToken = slot("sessionStorage", "token");
export const savedDraft = slot("sessionStorage", "draft");
// A press outlives its tab, and every tab knows that a video which plays once has begun.
export const savedPress = slot("localStorage", "press");
export const savedUntimed = slot("localStorage", "untimed");
