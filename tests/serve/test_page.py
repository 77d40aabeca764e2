from playwright.sync_api import expect


def say(page, user, system=""):
    page.fill("#system", system)
    page.fill("#user", user)
    page.click("#send")
    expect(page.locator("#send")).to_be_enabled()


def test_a_person_types_turns_and_sees_slots_confidences_and_evidence(serve, page, dialogues):
    url, requested, errors = serve(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    turns = dialogues[0].turns
    for turn in turns:
        say(page, turn.user, turn.system)
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#slots tr").all()]
    assert {slot: value for slot, value, _, _ in rows} == turns[-1].state
    assert all(confidence.endswith("%") for _, _, confidence, _ in rows)
    slot, value = next((slot, value) for slot, value in turns[-1].state.items() if " " in value)
    page.hover(f"#slots tr:has-text('{slot}')")
    expect(page.locator("mark.lit")).to_have_text(value)

    markup = "<img src=x onerror=alert(1)> & <b>bold</b>"
    say(page, markup)
    expect(page.locator("#turns p").last).to_have_text(markup)
    expect(page.locator("#turns img, #turns b")).to_have_count(0)
    page.click("#undo")
    expect(page.locator("#turns p.user")).to_have_count(len(turns))
    say(page, "a " * 600)
    expect(page.locator("#error")).to_contain_text("512 tokens")
    expect(page.locator("#user")).not_to_be_empty()

    page.click("text=API")
    expect(page.locator("h3", has_text="POST /track")).to_be_visible()
    assert errors == [] and all(address.startswith(url) for address in requested)
