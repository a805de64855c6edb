// Switches between the two views, and asks for the key.

import { byId, describeIndex, notice } from "./common.js";
import { showConversation } from "./conversation.js";
import { showReplies } from "./replies.js";

async function show() {
  const name = location.hash === "#replies" ? "replies" : "conversation";
  for (const view of document.querySelectorAll("[data-view]")) {
    view.hidden = view.dataset.view !== name;
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  notice("error", null);
  byId(name === "replies" ? "words" : "text").focus();
  const info = await describeIndex();
  if (info) (name === "replies" ? showReplies : showConversation)(info);
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim());
  byId("unlock").hidden = true;
  show();
};
addEventListener("hashchange", show);
show();
