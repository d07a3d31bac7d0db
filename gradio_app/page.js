// A click on anything with a time moves that result's player there.
document.addEventListener("click", (event) => {
  const mark = event.target.closest("[data-seek]");
  const player = mark?.closest(".result").querySelector("audio, video");
  if (player) { player.currentTime = Number(mark.dataset.seek); player.play(); }
});

// Zones are lines of text. Dragging on the picture adds one, and each is drawn on the picture.
(() => {
  const text = () => document.querySelector("#zone-text textarea");
  const canvas = () => document.querySelector("#zone-picture .zones");

  function draw(lines = text()?.value ?? "") {
    canvas()?.querySelectorAll("i").forEach((box) => box.remove());
    for (const line of lines.split(/\s+/).filter(Boolean)) {
      const [kind, edges = ""] = line.split(":");
      const [left, top, right, bottom] = edges.split(",").map((edge) => edge * 100);
      const box = Object.assign(document.createElement("i"), { className: kind, textContent: kind });
      box.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
      canvas()?.append(box);
    }
  }

  document.addEventListener("pointerdown", (down) => {
    if (!canvas()?.contains(down.target)) return;
    down.preventDefault();
    const frame = canvas().getBoundingClientRect();
    const kind = document.querySelector("#zone-kind input:checked").value.toLowerCase().replace(" ", "-");
    const share = (at, from, size) => Math.min(1, Math.max(0, (at - from) / size));
    const withZone = (event) => {
      const xs = [down, event].map((each) => share(each.clientX, frame.left, frame.width)).sort();
      const ys = [down, event].map((each) => share(each.clientY, frame.top, frame.height)).sort();
      const edges = [xs[0], ys[0], xs[1], ys[1]].map((edge) => Number(edge.toFixed(3)));
      const drawn = Math.min(xs[1] - xs[0], ys[1] - ys[0]) > 0.02;
      return `${text().value}\n${drawn ? `${kind}:${edges}` : ""}`.trim();
    };
    const dragging = new AbortController();
    document.addEventListener("pointermove", (event) => draw(withZone(event)), dragging);
    document.addEventListener("pointerup", (event) => {
      dragging.abort();
      text().value = withZone(event);
      text().dispatchEvent(new Event("input", { bubbles: true }));
    }, dragging);
  });
  document.addEventListener("input", ({ target }) => target === text() && draw());

  // While live, zones are drawn on the camera's picture.
  setInterval(() => {
    const video = document.querySelector("#monitor-live .live.on video");
    if (!canvas()?.offsetParent) return;
    if (video?.videoWidth) {
      const still = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
      still.getContext("2d").drawImage(video, 0, 0);
      canvas().querySelector("img").src = still.toDataURL("image/jpeg");
    }
    if (!canvas().querySelector("i")) draw();
  }, 1000);
})();
