// Lists the sections that hold every typed word. Those with the words in their heading come first.
const box = document.getElementById("search");
const results = document.getElementById("results");
const pageTitles = new Map(searchIndex.docs.map((section) => [section.location, section.title]));

function score(section, words) {
  const title = section.title.toLowerCase();
  const text = section.text.toLowerCase();
  const scores = words.map((word) => (title.includes(word) ? 10 : 0) + Math.min(text.split(word).length - 1, 5));
  return scores.includes(0) ? 0 : scores.reduce((sum, each) => sum + each);
}

function result(section, word) {
  const link = document.createElement("a");
  const pageTitle = pageTitles.get(section.location.split("#")[0]);
  link.href = `${document.body.dataset.root}/${section.location}`;
  link.textContent = pageTitle === section.title ? pageTitle : `${pageTitle}: ${section.title}`;
  link.addEventListener("click", () => search((box.value = "")));
  const start = Math.max(section.text.toLowerCase().indexOf(word) - 60, 0);
  const paragraph = document.createElement("p");
  paragraph.append(link, document.createElement("br"), `${start ? "…" : ""}${section.text.slice(start, start + 220)}…`);
  return paragraph;
}

function search(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  results.hidden = !words.length;
  document.getElementById("page").hidden = !results.hidden;
  if (!words.length) return;
  const found = searchIndex.docs
    .filter((section) => section.location.includes("#"))
    .map((section) => ({ section, score: score(section, words) }))
    .filter((each) => each.score)
    .sort((first, second) => second.score - first.score)
    .slice(0, 30);
  const heading = document.createElement("h1");
  heading.textContent = found.length ? "Search results" : "Nothing was found";
  results.replaceChildren(heading, ...found.map((each) => result(each.section, words[0])));
}

box.addEventListener("input", () => search(box.value));
