// The little that the console does in the browser. The server checks everything again.

// Shows only the controls that belong to each choice. Disabled ones are neither required nor sent.
function followChoices() {
  for (const group of document.querySelectorAll("[data-when]")) {
    group.hidden = group.disabled = !group.dataset.is.split(" ").includes(group.form.elements[group.dataset.when].value);
  }
}

async function fetchInto(place, url) {
  const reply = await fetch(url).catch(() => null);
  if (reply?.redirected) return location.reload();
  // A waking database answers 503 for half a minute.
  if (reply?.status === 503) return setTimeout(fetchInto, 5000, place, url);
  if (!reply?.ok) return (place.textContent = document.body.dataset.failed);
  const content = document.createRange().createContextualFragment(await reply.text());
  if (place.dataset.refresh && !content.querySelector("[data-refresh]")) return location.replace(location.href.split("#")[0]);
  start(content);
  place.replaceWith(content);
}

function start(root) {
  // On a phone, each row is a list of names and values.
  for (const table of root.querySelectorAll(":not(.sheet) > table")) {
    const names = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
    for (const cell of table.querySelectorAll("tbody td")) cell.dataset.label = names[cell.cellIndex];
  }
  for (const place of root.querySelectorAll("[data-load]")) fetchInto(place, place.dataset.load);
  for (const place of root.querySelectorAll("[data-refresh]")) setTimeout(refresh, 2000, place);
}

// Waits while somebody is typing into an opened form, which a reload would lose.
function refresh(place) {
  if (document.hidden || document.querySelector("details[open] form")) setTimeout(refresh, 2000, place);
  else fetchInto(place, place.dataset.refresh);
}

let uploadsSent = 0;
let isLoading = false;

// A browser forgets a chosen file when it leaves the page. So a form with a file is sent from here, and
// stays, with a fresh review of its file, until it has gone through.
async function upload(form, isALook) {
  // A later request's reply would replace the news that the file was loaded.
  if (isLoading) return;
  isLoading = !isALook;
  const [body, turn] = [new FormData(form), ++uploadsSent];
  if (isALook) body.set("look", "1");
  form.ariaBusy = true;
  const reply = await fetch(location.href, { method: "POST", body }).catch(() => null);
  const page = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
  if (turn !== uploadsSent) return;
  isLoading = false;
  form.ariaBusy = false;
  if (reply?.redirected) return location.assign(reply.url);
  if (reply?.ok && !isALook) {
    [document.title, document.body] = [page.title, page.body];
    scrollTo(0, 0);
    return begin();
  }
  const review = page.querySelector("[data-review]");
  if (review) showReview(form, review);
  document.querySelector("main > [role=alert]")?.remove();
  if (reply?.ok) return;
  const failed = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: document.body.dataset.failed });
  document.querySelector(".heading").after(page.querySelector("main [role=alert]") ?? failed);
  scrollTo(0, 0);
}

// Keeps the focus, and whatever was typed while the review was on its way.
function showReview(form, review) {
  const focused = document.activeElement.name;
  for (const control of review.querySelectorAll("[name]")) control.value = form.elements[control.name]?.value ?? control.value;
  form.querySelector("[data-review]").replaceWith(review);
  start(review);
  form.elements[focused]?.focus({ preventScroll: true });
}

function hasFile(form) {
  return form?.querySelector("[type=file]:enabled:valid")?.files.length > 0;
}

document.addEventListener("change", ({ target }) => {
  followChoices();
  // The gateway would turn a large file away without saying what to do instead.
  if (target.dataset.limit) {
    target.setCustomValidity(target.files[0]?.size > target.dataset.limit ? target.dataset.tooLarge : "");
    target.reportValidity();
  }
  if (!hasFile(target.form)) return;
  // These change the headings, so the columns that were chosen no longer apply.
  if (["file", "kind", "encoding", "sheet"].includes(target.name)) target.form.querySelector("[data-review]").replaceChildren();
  if (target.closest(".upload") || target.name === "kind") upload(target.form, true);
});

document.addEventListener("submit", (event) => {
  if (!hasFile(event.target)) return;
  event.preventDefault();
  upload(event.target, false);
});

document.addEventListener("keydown", ({ key }) => {
  const opened = key === "Escape" && document.querySelector("details[open]");
  if (!opened) return;
  opened.open = false;
  opened.querySelector("summary").focus();
});

function begin() {
  followChoices();
  start(document);
  document.querySelector("[data-continue] form")?.submit();
}

addEventListener("pageshow", followChoices);
begin();
