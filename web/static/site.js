// Two conveniences. Every page works without them.

const POLL_MILLISECONDS = 1000;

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
  const scan = await fetch(status.dataset.scan).then((response) => response.json()).catch(() => ({}));
  if (scan.state === "done" || scan.state === "failed") {
    location.reload();
    return;
  }
  if (scan.message && scan.message !== status.textContent) status.textContent = scan.message;
  setTimeout(follow, POLL_MILLISECONDS, status);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
document.querySelectorAll("[data-scan]").forEach(follow);
