// Users' text reaches the page only as text nodes.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.map((child) => child ?? ""));
  return element;
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Gives a function that reads the record with that index.
async function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  const lines = (await new Response(stream).text()).split("\n");
  return (index) => JSON.parse(lines[index]);
}

const natural = new Intl.Collator("en", { numeric: true }).compare;
const pairsText = (pairs, between) => pairs.map((pair) => pair.join("=")).join(between);
const moment = (at) => at.replace("T", " ").slice(0, 16);
