// A random key that all of this browser's tabs share while they enter, so that tabs opened at once
// become one participant. It is in IndexedDB, since localStorage lets two tabs each write their own.

const NAME = location.pathname;
const PATIENCE_MS = 5000;

// Runs `act` on the store in one transaction. Resolves when that is over, or storage has failed.
function transact(act) {
  return new Promise((resolve) => {
    setTimeout(resolve, PATIENCE_MS);
    const opening = indexedDB.open("rightreason");
    opening.onupgradeneeded = () => opening.result.createObjectStore("entry");
    opening.onerror = resolve;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("entry", "readwrite");
      transaction.oncomplete = transaction.onabort = resolve;
      act(transaction.objectStore("entry"));
      opening.result.close();
    };
  }).catch(() => {});
}

export async function entryKey() {
  let key = crypto.getRandomValues(new Uint32Array(8)).join("-");
  await transact((store) => {
    store.get(NAME).onsuccess = ({ target }) => store.put((key = target.result ?? key), NAME);
  });
  return key;
}

export const dropEntryKey = () => transact((store) => store.delete(NAME));
