def open_tab(page, name):
    """Returns the tab's result pane."""
    page.get_by_role("tab", name=name).click()
    return page.locator(f"#{name.lower()}-result")
