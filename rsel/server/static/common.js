// What both views need: making elements, and calling the server.

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing in them is ever read as HTML. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const said = (text) => make("span", { className: "text", dir: "auto" }, text);

export const button = (label, onclick) => make("button", { type: "button", onclick }, label);

export const counted = (count, one, many) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export function notice(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

/** The server's JSON, or null once the reason is on the page. With a body, it is a POST. */
export async function call(path, body) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  try {
    const method = body ? "POST" : "GET";
    const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
    const answer = await response.json();
    if (response.status === 401) {
      byId("unlock").hidden = false;
      byId("key").focus();
      notice("error", key ? "That is not this server's API key." : "This server needs its API key.");
    } else if (!response.ok) {
      notice("error", answer.message[0].toUpperCase() + answer.message.slice(1));
    }
    return response.ok ? answer : null;
  } catch {
    notice("error", "The server does not answer. Is rsel serve still running?");
    return null;
  }
}

/** Shows which version is served, and returns what the server says of it. */
export async function describeIndex() {
  const info = await call("v1/index");
  if (info) {
    const size = counted(info.replies, "reply", "replies");
    byId("about").textContent = `Version ${info.version} · ${size}`;
    notice("stale", info.problem && `Still serving version ${info.version}, as ${info.problem}`);
  }
  return info;
}
