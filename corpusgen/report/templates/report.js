const PAGE_SIZE = 30;
const selectAll = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const getFilterValue = (name) => document.querySelector(`#detail [name="${name}"]`)?.value ?? "";
const stripMarks = (text) => text.normalize("NFD").replace(/\p{M}/gu, "");

const metricPicker = document.querySelector("#metric-picker");
const detail = document.querySelector("#detail");
const moreButton = document.querySelector("#more");
const errors = selectAll("#error-list > li").map((item) => {
  const text = selectAll("dd, code", item).map((element) => element.textContent).join("\n").toLowerCase();
  return { item, text, unmarkedText: stripMarks(text) };
});
let errorLimit = PAGE_SIZE;

function showSelectedMetric() {
  const metric = metricPicker.querySelector(":checked")?.value;
  metricPicker.hidden = !metric;
  for (const element of selectAll("[data-metric]")) element.hidden = element.dataset.metric !== metric;
}

function applyFilters() {
  const [config, system, kind] = ["config", "system", "kind"].map(getFilterValue);
  detail.classList.toggle("one-config", config !== "");
  for (const element of selectAll("[data-config]", detail)) {
    element.hidden = config !== "" && ![config, ""].includes(element.dataset.config);
  }
  for (const body of selectAll("tbody:has([data-config])", detail)) {
    body.closest("section").hidden = !body.querySelector("tr:not([hidden])");
  }
  if (!errors.length) return;

  const query = getFilterValue("text").normalize("NFC").toLowerCase();
  // A query without marks matches a word with any marks.
  const field = query === stripMarks(query) ? "unmarkedText" : "text";
  let matchCount = 0;
  for (const error of errors) {
    const data = error.item.dataset;
    const isMatch =
      !error.item.hidden &&
      (!system || data.system === system) &&
      (!kind || data.kind.split(" ").includes(kind)) &&
      error[field].includes(query);
    error.item.hidden = !isMatch || ++matchCount > errorLimit;
  }
  document.querySelector("output").value = `${matchCount} of ${errors.length} sampled`;
  moreButton.hidden = matchCount <= errorLimit;
}

metricPicker.addEventListener("input", showSelectedMetric);
detail.addEventListener("submit", (event) => event.preventDefault());
detail.addEventListener("input", () => {
  errorLimit = PAGE_SIZE;
  applyFilters();
});
moreButton?.addEventListener("click", () => {
  errorLimit *= 3;
  applyFilters();
});
showSelectedMetric();
applyFilters();
detail.classList.add("filtered");
