// Live mode: sends the camera and the microphone to the server, and shows what comes back.
(() => {
  const FRAME_MS = 80;
  const CAPTURE = `registerProcessor("capture", class extends AudioWorkletProcessor {
    held = new Int16Array(4096); count = 0;
    process([[samples = []]]) {
      for (const sample of samples) {
        this.held[this.count++] = Math.max(-1, Math.min(1, sample)) * 32767;
        if (this.count === this.held.length) { this.port.postMessage(this.held.slice()); this.count = 0; }
      }
      return true;
    }
  })`;
  const EXPLANATIONS = {
    NotAllowedError: "Permission was refused. Allow the camera and the microphone for this site, " +
      "with the icon beside the address, and go live again.",
    NotFoundError: "No such device was found. Plug it in, or choose camera only or microphone only.",
    NotReadableError: "The device could not be started. Close other programs that use it.",
    Insecure: "Browsers allow cameras and microphones only on HTTPS or on localhost.",
  };
  let live = null;

  function stop(message = "") {
    if (!live) return;
    const { pane, socket, stream, sound, timer } = live;
    live = null;
    clearInterval(timer);
    stream?.getTracks().forEach((track) => track.stop());
    sound?.close();
    socket?.close();
    pane.classList.remove("on", "camera");
    pane.querySelector(".panel").replaceChildren();
    pane.querySelector("img").removeAttribute("src");
    pane.querySelector("video").srcObject = null;
    pane.querySelector(".notice").textContent = message;
  }

  async function start(analysis, devices, options) {
    stop();
    const pane = document.getElementById(`${analysis}-live`).querySelector(".live");
    const own = (live = { analysis, devices, pane });
    pane.classList.add("on");
    pane.querySelector(".notice").textContent = "";
    pane.querySelector(".panel").textContent = "Starting\u2026";
    pane.scrollIntoView({ block: "nearest" });
    try {
      if (!navigator.mediaDevices) throw { name: "Insecure" };
      const stream = await navigator.mediaDevices.getUserMedia({
        video: devices !== "microphone" && { width: { ideal: 640 }, height: { ideal: 480 } },
        // These would remove the very sounds that matter.
        audio: devices !== "camera" &&
          { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
      });
      if (live !== own) return stream.getTracks().forEach((track) => track.stop());
      own.stream = stream;
      for (const track of stream.getTracks()) {
        track.onended = () => live === own && stop("A device was unplugged, so nothing is being watched.");
      }
      if (devices !== "camera") {
        own.sound = new AudioContext();
        await own.sound.audioWorklet.addModule(URL.createObjectURL(new Blob([CAPTURE], { type: "text/javascript" })));
      }
      if (live === own) connect(own, options);
    } catch (error) {
      if (live === own) stop(EXPLANATIONS[error.name] ?? `Live mode could not start (${error.name}).`);
    }
  }

  function connect(own, options) {
    const address = new URL("hearsight/live", location.href.split(/[?#]/)[0].replace(/\/?$/, "/"));
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (own.socket = new WebSocket(address));
    const picture = own.pane.querySelector("img");
    socket.onopen = () =>
      socket.send(JSON.stringify({ analysis: own.analysis, rate: own.sound?.sampleRate, ...options }));
    socket.onclose = () => {
      if (live !== own) return;
      stop("The connection was lost, so nothing is being watched. Go live again.");
      alert({ severity: "warning", title: "Live mode stopped", reason: "The connection was lost." });
    };
    socket.onmessage = ({ data }) => {
      if (live !== own) return;
      if (data instanceof Blob) {
        const shown = picture.src;
        picture.src = URL.createObjectURL(data);
        URL.revokeObjectURL(shown);
        return;
      }
      const message = JSON.parse(data);
      if (message.ready) capture(own);
      if (message.html) own.pane.querySelector(".panel").innerHTML = message.html;
      if (message.alert) alert(message.alert);
      if (message.reason) document.querySelector("#alert .reason")?.replaceChildren(message.reason);
      if (message.error) stop(message.error);
    };
  }

  function capture(own) {
    const { socket, stream, sound } = own;
    const send = (kind, data) => socket.readyState === WebSocket.OPEN && socket.send(new Blob([kind, data]));
    if (sound) {
      const node = new AudioWorkletNode(sound, "capture", { channelCount: 1, channelCountMode: "explicit" });
      node.port.onmessage = ({ data }) => send("S", data);
      sound.createMediaStreamSource(stream).connect(node).connect(sound.destination);
    }
    if (!stream.getVideoTracks().length) return;
    const video = own.pane.querySelector("video");
    const canvas = document.createElement("canvas");
    own.pane.classList.add("camera");
    video.srcObject = stream;
    video.play();
    own.timer = setInterval(() => {
      // On a slow connection, pictures give way to sound.
      if (!video.videoWidth || socket.bufferedAmount > 200_000) return;
      const scale = Math.min(1, 640 / Math.max(video.videoWidth, video.videoHeight));
      [canvas.width, canvas.height] = [video.videoWidth * scale, video.videoHeight * scale];
      canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, canvas.width, canvas.height);
      // Unlike toBlob, this does not wait for the page to be idle.
      const encoded = atob(canvas.toDataURL("image/jpeg", 0.8).split(",")[1]);
      const bytes = new Uint8Array(encoded.length);
      for (let index = 0; index < bytes.length; index++) bytes[index] = encoded.charCodeAt(index);
      send("P", bytes);
    }, own.analysis === "monitor" ? FRAME_MS : 1000);
  }

  // It stays, on every tab, until a person dismisses it.
  function alert({ severity, title, reason }) {
    document.getElementById("alert")?.remove();
    const box = Object.assign(document.createElement("div"), { id: "alert", className: severity, role: "alert" });
    box.innerHTML = "<div><h2></h2><p><time></time>: <span class=reason></span></p></div><button>Dismiss</button>";
    box.querySelector("h2").textContent = title;
    box.querySelector("time").textContent = new Date().toLocaleTimeString();
    box.querySelector(".reason").textContent = reason;
    box.querySelector("button").onclick = () => { box.remove(); document.title = "Hearsight"; };
    document.body.append(box);
    document.title = `\u26a0 ${title}`;
    // Brief and low, so that the microphone does not take it for an alarm.
    const sound = new AudioContext();
    const tone = new OscillatorNode(sound, { frequency: 520, type: "triangle" });
    tone.connect(new GainNode(sound, { gain: 0.3 })).connect(sound.destination);
    tone.onended = () => sound.close();
    tone.start();
    tone.stop(sound.currentTime + 0.4);
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest(".live .stop")) stop();
    if (target.closest(".live .test") && live?.socket?.readyState === WebSocket.OPEN) live.socket.send("test");
  });
  window.hearsightLive = {
    start,
    restart: (analysis, devices, options) => live?.analysis === analysis && start(analysis, devices, options),
  };
})();
