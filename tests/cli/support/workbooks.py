"""Workbooks made part by part, so that a test can make them wrong too."""

import io
import zipfile

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell(value, place="", kind=None):
    attributes = (f' r="{place}"' if place else "") + (f' t="{kind}"' if kind else "")
    if isinstance(value, str) and kind is None:
        return f'<c{attributes} t="inlineStr"><is><t>{value}</t></is></c>'
    return f"<c{attributes}><v>{value}</v></c>"


def row(*values, number=None):
    cells = "".join(value if str(value).startswith("<c") else cell(value) for value in values)
    return f'<row r="{number}">{cells}</row>' if number else f"<row>{cells}</row>"


def workbook(sheets, strings=(), hidden=(), packing=zipfile.ZIP_DEFLATED, settings=""):
    """`sheets` has each one's rows by its name, and `strings` the XML of each shared text."""
    parts = {"xl/sharedStrings.xml": "<sst>" + "".join(f"<si>{text}</si>" for text in strings) + "</sst>"}
    relations = f'<Relationship Id="s" Type="{RELATIONS}/sharedStrings" Target="/xl/sharedStrings.xml"/>'
    listed = ""
    for i, (name, rows) in enumerate(sheets.items()):
        parts[f"xl/worksheets/{i}.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        relations += f'<Relationship Id="r{i}" Type="{RELATIONS}/worksheet" Target="worksheets/{i}.xml"/>'
        listed += f'<sheet name="{name}" state="{"hidden" if name in hidden else "visible"}" r:id="r{i}"/>'
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets>{settings}</workbook>'
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{relations}</Relationships>"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text, packing, compresslevel=1)
    return packed.getvalue()
