from playwright.sync_api import expect

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.servers import eventually
from tests.services.web.parts import PLATE, model
from tests.services.web.test_page import press, visit


def make_key(page, name, collections=""):
    press(page, "Make a key")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Collections, separated").fill(collections)
    press(page, "Make it")
    secret = page.get_by_label("The key", exact=True).input_value()
    press(page, "Done")
    expect(page.locator(".rows").first).to_contain_text(name)
    return secret


def test_an_operator_makes_keys_and_a_customer_sees_only_their_own(page, tmp_path):
    options = ServeOptions(port=0, web_port=0, compiles_first=False)
    with (
        Server(Settings(db=str(tmp_path / "db")), options) as server,
        meshdex.open(tmp_path / "db", "shop-a") as shapes,
    ):
        shapes.add(model("ours.stl", PLATE))
        visit(page, server, "jobs", collection="shop-a")
        page.get_by_role("link", name="Keys and limits").click()
        make_key(page, "admin")
        secret = make_key(page, "app", "shop-a")
        expect(page.locator(".rows").last).to_contain_text("admin made key app")
        page.get_by_label("Shapes, now 1").fill("5")
        press(page, "Save")
        eventually(lambda: shapes.usage().max_shapes == 5)

        customer = page.context.new_page()
        customer.goto(server.web_url)
        customer.get_by_label("API key").fill(secret)
        press(customer, "Continue")
        expect(customer.locator(".card")).to_contain_text("ours.stl")
        expect(customer.get_by_label("Collection").locator("option")).to_have_text(["shop-a"])

        page.locator(".rows li", has_text="writes shop-a").get_by_text("Withdraw").click()
        press(page, "Withdraw it")
        eventually(lambda: len(shapes.keys.list()) == 1)
        customer.reload()
        expect(customer.get_by_role("alert")).to_contain_text("did not accept")
