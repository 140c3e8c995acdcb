// Verifying and enrolling from images and PDFs.

import { button, call, choice, field, form, go, make, section } from "./parts.js";

const accept = "image/png,image/jpeg,image/tiff,image/bmp,image/webp,application/pdf";

function encoded(file) {
  return new Promise((resolve, reject) => {
    const onload = ({ target }) => resolve(target.result.split(",")[1]);
    Object.assign(new FileReader(), { onload, onerror: () => reject(new Error("The file could not be read.")) }).readAsDataURL(file);
  });
}

export function uploads({ id, locked, templates }, policies) {
  const choices = make("div", { className: "signatures" });
  const send = async (body) => go(`#attempt/${(await call("POST", `subjects/${id}/verify`, body)).id}`);
  const offer = (body, element) => ({ box, url }, at) => {
    const picture = make("img", { src: url, alt: `Signature ${at + 1} on the page` });
    // The policy is read now, since the teller may have changed it after the upload.
    const choose = () => send({ ...body, box, policy: element.elements.policy.value });
    return make("figure", {}, picture, form(choose, button(`Verify signature ${at + 1}`, { className: "quiet" })));
  };
  const forget = () => choices.replaceChildren();
  const verify = async ({ file, policy, page }, _, element) => {
    const body = { sample: await encoded(file), policy, page: Number(page) || null };
    forget();
    await send(body).catch((error) => {
      choices.replaceChildren(...(error.candidates ?? []).map(offer(body, element)));
      throw error.code === "several_samples" ? new Error("The document has several pages. Say which is signed.") : error;
    });
  };
  const enrol = async ({ label }, _, element) => {
    const samples = await Promise.all([...element.elements.files.files].map(encoded));
    const { approval, warnings } = await call("POST", `subjects/${id}/enroll`, { samples, label });
    go(location.hash, [approval ? "A supervisor must now approve it." : "Enrolled.", ...warnings.map(({ message }) => message)].join(" "));
  };
  // The signatures on offer belong to one page of one file.
  const checking = [
    field("Image to verify", "file", { type: "file", accept, required: true, oninput: forget }),
    field("Page, if there are several", "page", { type: "number", min: 1, oninput: forget }),
  ];
  const specimens = field("Specimen images", "files", { type: "file", accept, multiple: true, required: true });
  return section(
    "On paper",
    !locked && templates.some(({ approved }) => approved) && form(verify, checking, choice("Policy for the image", "policy", policies), button("Verify the image")),
    choices,
    form(enrol, specimens, field("Label for the images", "label", { value: "paper", required: true }), button("Enrol the images", { className: "quiet" })),
  );
}
