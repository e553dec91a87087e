// Sends a file as soon as it is dropped or chosen, and refuses one over the limit before any of it is sent.
const form = document.querySelector("[data-upload]");
const input = form.querySelector("input[type=file]");
const zone = form.querySelector(".dropzone");
const problem = form.querySelector("[role=alert]");
const sending = form.querySelector("[role=status]");

function send() {
  const [file] = input.files;
  if (!file) return;
  const limit = Number(form.dataset.limit);
  problem.hidden = file.size <= limit;
  sending.hidden = !problem.hidden;
  if (problem.hidden) return form.submit();
  const bytes = (size) => `${size.toLocaleString("en")} bytes`;
  problem.textContent = `${file.name} has ${bytes(file.size)}, and the limit is ${bytes(limit)} a file.`;
}

input.addEventListener("change", send);
zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("dragging");
});
zone.addEventListener("dragleave", () => zone.classList.remove("dragging"));
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("dragging");
  const first = new DataTransfer();
  if (event.dataTransfer.files.length) first.items.add(event.dataTransfer.files[0]);
  input.files = first.files;
  send();
});
// Coming back to this page must not show the last upload as still running.
window.addEventListener("pageshow", () => {
  sending.hidden = true;
  form.reset();
});
