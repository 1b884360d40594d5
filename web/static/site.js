// Conveniences. Every page works without them.

const POLL_MILLISECONDS = 1000;
const ANSWER_MILLISECONDS = 15_000;

/** @param {HTMLElement} button */
async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  let result = "Copied";
  try {
    await navigator.clipboard.writeText(source.textContent);
  } catch {
    // The clipboard is only there over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    result = "Selected";
  }
  button.firstChild.textContent = document.getElementById("announcer").textContent = result;
  setTimeout(() => {
    button.firstChild.textContent = "Copy";
    document.getElementById("announcer").textContent = "";
  }, 2000);
}

/** @param {HTMLElement} status */
async function follow(status) {
  const asked = fetch(status.dataset.follow, { signal: AbortSignal.timeout(ANSWER_MILLISECONDS) });
  const answer = await asked.then((response) => response.json()).catch(() => ({}));
  const state = answer.state ?? answer.verdict;
  if (state && state !== "queued" && state !== "running") {
    location.reload();
    return;
  }
  const message = answer.message ?? answer.detail ?? "The service does not answer. This page keeps trying.";
  if (message !== status.textContent) status.textContent = message;
  document.querySelector(".working").hidden = !state;
  setTimeout(follow, state ? POLL_MILLISECONDS : 3 * POLL_MILLISECONDS, status);
}

/** @param {boolean} areOutdated */
function markAnswers(areOutdated) {
  document.querySelectorAll(".advice").forEach((answer) => answer.classList.toggle("outdated", areOutdated));
}

/** A ticked tool stays in sight, since it counts. */
function filterTools() {
  const wanted = document.getElementById("tool-filter").value.trim().toLowerCase();
  for (const box of document.querySelectorAll(".ticks input")) {
    box.parentElement.hidden = !box.checked && !box.value.toLowerCase().includes(wanted);
  }
}

/**
 * Shows the tools of the version that the reader is on. The service keeps what is ticked, even if that version lacks it.
 * @param {HTMLFormElement} form
 */
async function loadTools(form) {
  const query = () => String(new URLSearchParams(new FormData(form)));
  const asked = query();
  const html = await fetch(`/compare?${asked}`).then((response) => response.text()).catch(() => "");
  if (asked !== query()) return loadTools(form);
  const ticks = new DOMParser().parseFromString(html, "text/html").querySelector(".ticks");
  if (ticks) form.querySelector(".ticks").replaceChildren(...ticks.children);
  return filterTools();
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
document.querySelectorAll("[data-follow]").forEach(follow);
for (const form of document.querySelectorAll(".chooser")) {
  const filter = document.getElementById("tool-filter");
  filter.hidden = false;
  filter.addEventListener("input", filterTools);
  form.elements.from.addEventListener("change", () => loadTools(form));
  form.addEventListener("change", (event) => event.target.name && markAnswers(true));
}
// After Back, the menus have to say what the page shows, and not what was chosen for the next.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.querySelectorAll("[data-reset]").forEach((form) => form.reset());
  document.querySelectorAll(".chooser").forEach(loadTools);
  markAnswers(false);
});
