// The Discover page: buttons that wait for ticks, and keeping typed names and the reader's place.

const form = document.getElementById("groups");
const PLACE = `leadline place ${location.pathname}`;

function followTicks() {
  const ticked = form.querySelectorAll("[name=ticked]:checked").length;
  for (const button of form.querySelectorAll("[data-needs]")) button.disabled = ticked < button.dataset.needs;
}

/** After a job the page loads once more, so the place is kept until none is running. */
function returnToPlace() {
  const place = sessionStorage.getItem(PLACE);
  if (!place || form.querySelector("fieldset").disabled) return;
  sessionStorage.removeItem(PLACE);
  if (!location.hash && !document.querySelector(".notice.error")) scrollTo(0, Number(place));
}

if (form) {
  let isSent = false;
  const isRenamed = () => [...form.querySelectorAll("[required]")].some((name) => name.value !== name.defaultValue);
  followTicks();
  form.addEventListener("change", followTicks);
  form.addEventListener("submit", (event) => {
    isSent = true;
    if (/^(save|drop|split:|accept:)/.test(event.submitter?.value)) sessionStorage.setItem(PLACE, scrollY);
  });
  addEventListener("beforeunload", (event) => !isSent && isRenamed() && event.preventDefault());
  addEventListener("pageshow", () => {
    isSent = false;
    returnToPlace();
  });
}
