// The operator's key, which lasts until they sign out or stay away.

const IDLE_MS = 15 * 60_000;
const CHECK_MS = 5_000;
const otherTabs = new BroadcastChannel("signing out");

// Always through getItem and setItem: `sessionStorage.key` is a method of the storage itself.
const storedKey = () => sessionStorage.getItem("key");
// By the clock and not by a timer, which a reload would start afresh and a sleeping computer would stop.
const isIdle = () => Date.now() - Number(sessionStorage.getItem("active")) >= IDLE_MS;
const noteActivity = () => sessionStorage.setItem("active", Date.now());

/** Null when nobody is signed in. */
export const currentKey = () => (isIdle() ? null : storedKey());

export function begin(key) {
  sessionStorage.setItem("key", key);
  noteActivity();
}

export function end() {
  for (const name of ["key", "active"]) sessionStorage.removeItem(name);
}

/** A duplicated tab has its own copy of the key. */
export function endInEveryTab() {
  otherTabs.postMessage(storedKey());
  end();
}

/** Calls `ended` with a message when the session ends without a press of "Sign out" in this tab. */
export function watch(ended) {
  const endWith = (message) => {
    end();
    ended(message);
  };
  const check = () => storedKey() && isIdle() && endWith("You were signed out after a while away.");
  const onActivity = () => {
    check();
    if (storedKey()) noteActivity();
  };
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, onActivity, { capture: true });
  document.addEventListener("visibilitychange", check);
  otherTabs.addEventListener("message", ({ data }) => data && data === storedKey() && endWith("You signed out in another tab."));
  setInterval(check, CHECK_MS);
  check();
}
