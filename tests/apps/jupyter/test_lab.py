"""JupyterLab, in headless Chromium. Screenshots are left in the folder that SCREENSHOTS names."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import nbformat
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from support import ENDLESS_KERNEL, HOME, TIMEOUT_SECONDS, wait_until

SCREENSHOTS = Path(os.environ.get("SCREENSHOTS", HOME))
PAINT = """__global__ void paint(uchar3 *out) {
  out[blockIdx.x * 256 + threadIdx.x] = make_uchar3(200, threadIdx.x, 0);
}
uchar3 *pixels;
cudaMalloc(&pixels, 256 * 96 * sizeof(uchar3));
paint<<<96, 256>>>(pixels);
%image pixels 256 96"""
MARKUP = "<img src=x onerror=document.title=1><u>marked</u>"
WITH_MARKUP = f"""const char *markup = "{MARKUP}";
int few[] = {{1, 2}};
puts(markup);
tandem::show(few, 2, tandem::title(markup));
tandem::plot(few, 2, tandem::title(markup));
markup"""
CORNER_PIXEL = """const canvas = new OffscreenCanvas(1, 1).getContext("2d");
const image = document.querySelector(".jp-OutputArea img");
if (!image?.naturalWidth) return null;
canvas.drawImage(image, 0, 0);
return [...canvas.getImageData(0, 0, 1, 1).data];"""
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "completer-extension/manager": {"providerTimeout": TIMEOUT_SECONDS * 1000},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


class LabTest(unittest.TestCase):
    def start_server(self):
        for name, values in SETTINGS.items():
            path = HOME / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            "--log-level=ERROR",
            "--LabApp.news_url=None",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=HOME)
        self.addCleanup(server.wait, TIMEOUT_SECONDS)
        self.addCleanup(server.terminate)
        path = HOME / f"runtime/jpserver-{server.pid}.json"
        wait_until(lambda: path.exists() and path.read_text().endswith("}"))
        return json.loads(path.read_text())

    def open(self, name, size="1100,1400"):
        server = self.start_server()
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for option in [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--window-size={size}",
        ]:
            options.add_argument(option)
        service = webdriver.ChromeService(shutil.which("chromedriver"))
        self.browser = webdriver.Chrome(options, service)
        self.addCleanup(self.browser.quit)
        self.addCleanup(self.save_screenshot, "last")
        self.browser.get(f"{server['url']}lab/tree/{name}?token={server['token']}")
        wait_until(lambda: "(Tandem) | Idle" in self.text("body"))
        wait_until(lambda: not self.find("#jupyterlab-splash"))

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector, index=0):
        script = "return document.querySelectorAll(arguments[0])[arguments[1]]?.innerText ?? ''"
        return self.browser.execute_script(script, selector, index)

    def save_screenshot(self, name):
        self.browser.save_screenshot(SCREENSHOTS / f"{name}.png")

    def press(self, *keys, holding=None):
        actions = ActionChains(self.browser)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def enter(self, index):
        self.find(".jp-CodeCell .cm-content")[index].click()

    def run_cell(self, index):
        self.enter(index)
        self.press(Keys.ENTER, holding=Keys.CONTROL)

    def await_output(self, index, text):
        wait_until(lambda: text in self.text(".jp-CodeCell .jp-OutputArea", index))


class Lab(LabTest):
    def test_a_working_session(self):
        asking = 'int age; printf("Age? "); scanf("%d", &age); age + 1'
        sources = [PAINT, ENDLESS_KERNEL, WITH_MARKUP, f"#error {MARKUP}", asking, ""]
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(each) for each in sources],
            metadata={"kernelspec": {"name": "tandem", "display_name": "Tandem"}},
        )
        nbformat.write(notebook, HOME / "session.ipynb")
        self.open("session.ipynb")

        self.run_cell(0)
        wait_until(lambda: self.browser.execute_script(CORNER_PIXEL) == [200, 0, 0, 255])
        self.save_screenshot("1-image")

        # The last argument of make_uchar3 is the blue.
        self.enter(0)
        self.press(Keys.HOME, holding=Keys.CONTROL)
        self.press(Keys.DOWN, Keys.END, Keys.LEFT * 3, "25")
        self.press(Keys.ENTER, holding=Keys.CONTROL)
        wait_until(lambda: self.browser.execute_script(CORNER_PIXEL) == [200, 0, 250, 255])
        self.save_screenshot("2-edited")

        self.run_cell(1)
        self.await_output(1, "spinning")
        self.find("[data-command='notebook:interrupt-kernel']")[0].click()
        self.await_output(1, "interrupted")
        self.save_screenshot("3-interrupted")

        self.run_cell(2)
        self.await_output(2, "(const char *)")
        self.run_cell(3)
        self.await_output(3, MARKUP)
        self.assertEqual(self.text(".jp-CodeCell .jp-OutputArea", 2).count(MARKUP), 3)
        self.assertEqual(self.find(".jp-OutputArea img[src=x], .jp-OutputArea u"), [])
        self.assertNotEqual(self.browser.title, "1")
        self.save_screenshot("4-markup")

        self.run_cell(4)
        wait_until(lambda: self.find(".jp-Stdin-input"))[0].send_keys("41", Keys.ENTER)
        self.await_output(4, "(int) 42")

        self.enter(5)
        self.press("cudaMalloc", Keys.TAB)
        wait_until(lambda: "cudaMallocManaged" in self.text(".jp-Completer"))
        self.save_screenshot("5-completion")
