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
  for (const place of root.querySelectorAll("[data-load]")) fetchInto(place, place.dataset.load);
  for (const place of root.querySelectorAll("[data-refresh]")) setTimeout(refresh, 2000, place);
}

// Waits while somebody is typing into an opened form, which a reload would lose.
function refresh(place) {
  if (document.hidden || document.querySelector("details[open] form")) setTimeout(refresh, 2000, place);
  else fetchInto(place, place.dataset.refresh);
}

document.addEventListener("change", ({ target }) => {
  followChoices();
  // The gateway would turn a large file away without saying what to do instead.
  if (target.dataset.limit) {
    target.setCustomValidity(target.files[0]?.size > target.dataset.limit ? target.dataset.tooLarge : "");
    target.reportValidity();
  }
});

addEventListener("pageshow", followChoices);
followChoices();
start(document);
document.querySelector("[data-continue] form")?.submit();
