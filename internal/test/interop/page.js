// Opens the page of "mcpherd ui" in Chromium, in light and dark, wide and narrow, and
// prints a line of JSON for each. Its arguments are the browser and the address.
import { chromium } from "playwright-core";

const [executablePath, address] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
try {
  for (const [colorScheme, width] of [["light", 1100], ["dark", 360]]) {
    const page = await browser.newPage({ colorScheme, viewport: { width, height: 900 } });
    const mishaps = [];
    page.on("request", (request) => request.url().startsWith(address) || mishaps.push(`asked for ${request.url()}`));
    page.on("console", (message) => mishaps.push(message.text()));
    page.on("pageerror", (error) => mishaps.push(error.message));
    page.on("dialog", (dialog) => mishaps.push("a dialog") && dialog.dismiss());
    await page.goto(address);
    await page.waitForSelector("#log[data-server]");
    for (const server of await page.locator("#servers button").all()) {
      await server.click();
      await page.waitForSelector(`#log[data-server=${JSON.stringify(await server.getAttribute("data-log"))}]`);
    }
    const calls = await page.innerText("#calls");
    await page.check("#failed");
    const seen = await page.evaluate(() => ({
      text: document.body.innerText,
      planted: document.querySelectorAll("main :is(img, script, b, a, iframe)").length,
      stops: document.querySelectorAll("#chart circle").length,
      budgets: document.querySelectorAll("#chart .budget").length,
      overflows: document.documentElement.scrollWidth > innerWidth,
      dark: getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128,
    }));
    console.log(JSON.stringify({ ...seen, calls, mishaps, wantsDark: colorScheme === "dark" }));
    await page.close();
  }
} finally {
  await browser.close();
}
