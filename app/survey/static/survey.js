// Enters the study, starts Streamlit, and shows each page that the server sends.

import { Channel } from "./channel.js";
import { dropEntryKey, entryKey } from "./entry-key.js";
import { leftBehind, Page } from "./page.js";
import { savedToken, tabToken } from "./storage.js";

const RETRY_SECONDS = 10;
const sheet = document.querySelector(".sheet");
const title = document.title;
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// Resolves to a token. Until there is one, the server's notice is shown.
async function enter() {
  // The key first: once another tab has dropped it, that tab's token is there to be read.
  const headers = { "x-entry-key": await entryKey() };
  let notice;
  for (;;) {
    const body = tabToken.read() ?? savedToken.read() ?? "";
    const reply = await fetch(`enter${location.search}`, { method: "POST", headers, body })
      .then((response) => response.json())
      .catch(() => ({ html: document.querySelector("#unreachable").innerHTML, retry: true }));
    if (reply.restarted) history.replaceState(null, "", location.pathname);
    if (reply.token) return reply.token;
    if (reply.html !== notice?.view.html) {
      notice?.close();
      notice = new Page(sheet, reply);
    }
    if (!reply.retry) return null;
    // Spread out, so that a crowd does not come back all at once.
    await sleep(RETRY_SECONDS * (0.5 + Math.random()));
  }
}

// The participant's page. If another tab has moved on, what this one still holds is sent first.
async function show(channel, token) {
  const view = await channel.ask({ action: "show" });
  const message = leftBehind(token, view.step);
  return message ? channel.ask(message) : view;
}

async function run(token) {
  savedToken.write(token);
  tabToken.write(token);
  const channel = new Channel(token);
  window.surveyComponent = (component) => {
    if (sheet.parentNode !== component.parentElement) component.parentElement.append(sheet);
    document.title = title;
    channel.receive(component);
  };
  // If this fails, the channel meets silence and reloads the page.
  await import(document.querySelector("#streamlit").href).catch(console.error);

  let view = await show(channel, token);
  await dropEntryKey();
  for (;;) {
    const page = new Page(sheet, view, channel, token);
    if (view.ended) channel.hangUp();
    if (view.status === "fault") {
      await sleep(RETRY_SECONDS);
      view = await show(channel, token);
    } else {
      view = await page.next;
    }
    page.close();
  }
}

const token = await enter();
if (token) await run(token);
