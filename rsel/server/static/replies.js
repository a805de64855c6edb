// The replies view: search the pool, and allow, block or reword a reply.

import { button, byId, call, counted, describeIndex, make, notice, said } from "./common.js";

let readOnly = false;
let wanted = {};
let newest = 0; // An answer to any earlier search is dropped.

export function showReplies(info) {
  readOnly = info.read_only;
  search();
}

function search() {
  wanted = { words: byId("words").value, status: byId("status").value || null };
  return load([]);
}

async function load(kept) {
  const mine = ++newest;
  // A reply that was reviewed on this page may have left the results.
  const stays = (item) => !wanted.status || item.dataset.status === wanted.status;
  const offset = kept.filter(stays).length;
  const answer = await call("page/search", { ...wanted, offset });
  if (!answer || mine !== newest) return;
  const added = answer.replies.map((reply) => fill(make("li", { className: "card" }), reply));
  if (kept.length) byId("found").append(...added);
  else byId("found").replaceChildren(...added);
  const note = readOnly ? " This server is read-only." : "";
  byId("total").textContent = `${counted(answer.total, "reply", "replies")}.${note}`;
  byId("more").hidden = offset + added.length >= answer.total;
  if (kept.length) added[0]?.querySelector("button")?.focus();
}

function fill(item, reply) {
  const mark = (label, status) => {
    const pressed = reply.status === status;
    const change = { status: pressed ? "unreviewed" : status };
    const control = button(label, () => review(item, reply, change, label));
    control.ariaPressed = String(pressed);
    return control;
  };
  const reworded = reply.text !== reply.original;
  const controls = [
    mark("Allow", "allowed"),
    mark("Block", "blocked"),
    button("Reword", () => reword(item, reply)),
    reworded && button("Restore", () => review(item, reply, { text: reply.original }, "Reword")),
  ];
  const status = make("b", { className: `status ${reply.status}` }, reply.status);
  const uses = ` · used ${counted(reply.count, "time", "times")}`;
  const facts = make("span", { className: "soft" }, status, uses);
  item.id = reply.id;
  item.dataset.status = reply.status;
  item.replaceChildren(
    said(reply.text),
    reworded ? make("div", { className: "soft" }, "Was: ", said(reply.original)) : "",
    make("div", { className: "row facts" }, facts, ...(readOnly ? [] : controls)),
  );
  return item;
}

function reword(item, reply) {
  const box = make("textarea", { value: reply.text, dir: "auto", ariaLabel: "New wording" });
  const save = button("Save", () => review(item, reply, { text: box.value }, "Reword"));
  const cancel = button("Cancel", () => focusOn(fill(item, reply), "Reword"));
  box.onkeydown = (event) => {
    if (event.key === "Escape") cancel.click();
  };
  item.replaceChildren(box, make("div", { className: "row" }, save, cancel));
  box.focus();
}

async function review(item, reply, change, nextFocus) {
  if (item.ariaBusy === "true") return;
  notice("error", null);
  item.ariaBusy = "true";
  const changed = await call("page/review", { id: reply.id, ...change });
  item.ariaBusy = "false";
  if (!changed) return;
  const focused = item.contains(document.activeElement);
  fill(byId(reply.id) ?? item, changed); // A search may have replaced the item meanwhile.
  if (focused) focusOn(item, nextFocus);
  describeIndex();
}

function focusOn(item, label) {
  [...item.querySelectorAll("button")].find((control) => control.textContent === label).focus();
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  notice("error", null);
  search();
};
byId("status").onchange = search;
byId("more").onclick = () => load([...byId("found").children]);
