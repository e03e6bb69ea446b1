"""What someone who knows Python writes for each document workload: python document_scripts.py LIBRARY

They keep no record, sync nothing and check nothing. Those that make PDFs from HTML use every core.
"""

import csv
import os
import re
import shutil
import sys
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path


def make_statements(print_all):
    import jinja2

    template = jinja2.Environment(autoescape=True).from_string(Path("templates/statement.tml").read_text())
    accounts = defaultdict(list)
    with open("in/ledger.csv", newline="", encoding="utf-8") as ledger:
        for row in csv.DictReader(ledger):
            accounts[row["account"]].append(row)
    pages = [(template.render(rows=rows), f"out/{account}.pdf") for account, rows in accounts.items()]
    cores = len(os.sched_getaffinity(0))
    with Pool(cores) as pool:
        pool.map(print_all, [pages[core::cores] for core in range(cores)], chunksize=1)


def print_with_chromium(pages):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", offline]
        )
        tab = browser.new_page()
        for html, path in pages:
            tab.set_content(html)
            tab.pdf(path=path, prefer_css_page_size=True)


def print_with_weasyprint(pages):
    from weasyprint import HTML

    for html, path in pages:
        HTML(string=html).write_pdf(path)


def burst_with_pypdf():
    from pypdf import PdfReader, PdfWriter

    accounts = defaultdict(list)
    for page in PdfReader("in/invoices.pdf").pages:
        accounts[re.search(r"Customer no: (\d+)", page.extract_text())[1]].append(page)
    for account, pages in accounts.items():
        writer = PdfWriter()
        for page in pages:
            writer.add_page(page)
        writer.write(f"out/{account}.pdf")


def reshape_with_pandas():
    import pandas

    stock = pandas.read_csv("in/stock.csv", dtype={"item": str})
    stock = stock[stock["state"] != "withdrawn"]
    columns = {"Item": stock["item"], "Title": stock["goods"], "With tax": (stock["net"] * 1.19).round(2)}
    pandas.DataFrame(columns).to_csv("out/stock.csv", index=False)


SCRIPTS = {
    "chromium": lambda: make_statements(print_with_chromium),
    "weasyprint": lambda: make_statements(print_with_weasyprint),
    "pypdf": burst_with_pypdf,
    "pandas": reshape_with_pandas,
}

if __name__ == "__main__":
    SCRIPTS[sys.argv[1]]()
