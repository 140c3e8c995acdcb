import "./sigverify/signature-capture.js";
import { WacomStu } from "./sigverify/wacom-stu.js";

const NEEDED = 5;
const VERDICTS = {
  accept: "Accepted.",
  review: "Not sure. A person must check this signature.",
  reject: "Rejected.",
};

const form = document.querySelector("form");
const pad = document.querySelector("signature-capture");
const status = document.querySelector("[role=status]");
const enrolButton = form.querySelector("[value=enroll]");
const stuButton = document.querySelector("#stu");
let signatures = [];
let visit; // Set while the server waits for a second signature.

function show(text, outcome = "") {
  status.textContent = text;
  status.className = outcome;
  enrolButton.textContent = `Enrol: ${signatures.length + 1} of ${NEEDED}`;
}

async function post(path, fields) {
  const body = JSON.stringify({ name: form.elements.person.value, ...fields });
  try {
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    return await response.json();
  } catch {
    return { error: "The server did not answer." };
  }
}

async function enrol(signature) {
  if (signatures.length + 1 < NEEDED) {
    signatures.push(signature);
    return show(`Signature ${signatures.length} of ${NEEDED} taken. Sign again.`);
  }
  const sent = [...signatures, signature];
  const { error, warnings, samples } = await post("enroll", { signatures: sent });
  // Only the signatures at fault are asked for again.
  signatures = samples?.length ? sent.filter((_, position) => !samples.includes(position)) : error ? signatures : [];
  if (error) show(error, "error");
  else show(["Enrolled. Now sign once more, and press Verify.", ...warnings].join(" "), "accept");
}

async function verify(signature) {
  const answer = await post("verify", { signature, visit });
  if (answer.error) return show(answer.error, "error");
  visit = answer.visit;
  show(answer.next_step === "sign_again" ? "Please sign once more." : VERDICTS[answer.decision], answer.decision);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const signature = pad.toJSON();
  pad.clear();
  show("Checking…");
  await (event.submitter?.value === "verify" ? verify : enrol)(signature);
});

stuButton.hidden = !WacomStu.supported;
stuButton.addEventListener("click", async () => {
  try {
    const stu = await WacomStu.connect(pad);
    if (!stu) return;
    stuButton.hidden = true;
    show(`Sign on the ${stu.name}.`);
    stu.addEventListener("error", ({ message }) => show(message, "error"));
    stu.addEventListener("disconnect", () => {
      stuButton.hidden = false;
      show("The pad was unplugged.", "error");
    });
  } catch (error) {
    show(error.message, "error");
  }
});
