// Hunts: refusals shown beside the buttons, the state of the model's verdict, hints, and the Findings keys.

const NOT_SENT = "That was not saved. Your work is still here, so check your connection and try again.";
const alertOf = (element) => element.closest("form")?.querySelector("[role=alert]");

function showProblem({ detail: { elt, xhr } }) {
  const alert = alertOf(elt);
  if (!alert) return;
  const isExplained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  alert.textContent = isExplained ? xhr.responseText : NOT_SENT;
  alert.hidden = false;
  if (!("live" in elt.dataset)) alert.scrollIntoView({ block: "nearest" });
}

document.addEventListener("htmx:responseError", showProblem);
document.addEventListener("htmx:sendError", showProblem);

// A verdict is about the text that was sent, so it fades as soon as that changes.
const verdict = document.getElementById("verdict");
let changedSinceAsking = false;

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#task")) return;
  alertOf(target).hidden = true;
  if (!target.closest("#editor")) return;
  changedSinceAsking = true;
  verdict?.classList.add("stale");
});
verdict?.addEventListener("htmx:beforeSend", () => (changedSinceAsking = false));
verdict?.addEventListener("htmx:afterSwap", () => verdict.classList.toggle("stale", changedSinceAsking));

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-unfold]")) return;
  target.nextElementSibling.hidden = false;
  target.remove();
});

const hints = document.getElementById("hints");
const ownText = document.getElementById("own-text");
const editor = document.querySelector("#editor textarea");
let typed = null; // the person's own text, which a proposal has replaced

function write(text) {
  editor.value = text;
  editor.dispatchEvent(new Event("input", { bubbles: true }));
  editor.focus();
}

hints?.addEventListener("htmx:afterSwap", () => {
  const button = document.getElementById("ask-for-hints");
  if (button === document.activeElement) hints.focus({ preventScroll: true });
  button?.remove();
});
hints?.addEventListener("click", ({ target }) => {
  const proposal = target.closest("[data-proposal]")?.dataset.proposal;
  if (proposal === undefined) return;
  const given = [...hints.querySelectorAll("[data-proposal]")].map((button) => button.dataset.proposal);
  if (![hints.dataset.original, ...given].includes(editor.value)) typed = editor.value;
  ownText.hidden = !typed;
  write(proposal);
});
ownText?.addEventListener("click", () => {
  write(typed);
  typed = null;
  ownText.hidden = true;
});

const claims = () => [...document.querySelectorAll(".claim")];
let lastDecided = null;

document.addEventListener("keydown", (event) => {
  const all = claims();
  if (!all.length || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea")) return;
  const key = event.key.toLowerCase();
  const current = document.activeElement.closest(".claim");
  const place = all.indexOf(current);
  if (key === "j" || key === "k") {
    all[key === "j" ? place + 1 : Math.max(place - 1, 0)]?.focus();
  } else if (key === "u") {
    const claim = [current, document.getElementById(lastDecided)].find((one) => one?.querySelector("[data-key=u]"));
    claim?.focus();
    claim?.querySelector("[data-key=u]").click();
  } else if (["c", "a", "d"].includes(key) && current && !event.repeat) {
    const button = current.querySelector(`[data-key=${key}]`);
    if (!button) return;
    lastDecided = current.id;
    all[place + 1]?.focus();
    button.click();
  }
});

claims()[0]?.focus({ preventScroll: true });
