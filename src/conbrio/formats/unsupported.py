"""Formats that conbrio knows by their marks and does not read: what each is, and what to do with it."""

import re


def _as_csv(what: str, reader: str) -> str:
    return f"{what}, which conbrio does not read. Read it with {reader}, and save it as CSV"


def _as_npz(what: str, reader: str) -> str:
    return f"{what}, which conbrio does not read. Read it with {reader}, and save the arrays with numpy.savez"


def _sequences(what: str) -> str:
    return f"{what} file of sequences, which conbrio does not read. Save them as CSV, with a column for each site"


BINARY = {
    rb"\xd0\xcf\x11\xe0": "an old Office file, such as an .xls workbook, or one with a password. Open it and save it "
    "as CSV or .xlsx",
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": "an OpenDocument file, such as an .ods workbook. Open it and "
    "save it as CSV or .xlsx",
    rb"PK\x03\x04.*xl/workbook\.bin": "an .xlsb workbook. Open it and save it as CSV or .xlsx",
    rb"PK\x03\x04.*Index/Document\.iwa": "a Numbers document. Export it as CSV or .xlsx",
    rb"PK\x03\x04(?!.*xl/workbook).*(word/document|ppt/presentation)\.xml|\{\\rtf": "a Word or PowerPoint document. "
    "Copy its table to a spreadsheet, and save that as CSV",
    rb"%PDF-\d": "a PDF document. Copy its table to a spreadsheet, and save that as CSV",
    rb"PK\x03\x04.{26}[^\0]{0,256}/data\.pkl": _as_npz("a PyTorch file", "torch.load"),
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code when opened. Save the arrays with numpy.savez",
    rb".{8}\{\"__metadata__\"|.{4}\0{4}\{\"": "a model, not data. Check the order of the arguments",
    rb"SQLite format 3\0": _as_csv("an SQLite database", "pandas.read_sql"),
    rb".{8}DUCK.\0\0\0": _as_csv("a DuckDB database", "duckdb"),
    rb"ARROW1\0|FEA1\0": _as_csv("a Feather (Arrow) file", "pandas.read_feather"),
    rb"Obj\x01": _as_csv("an Avro file", "fastavro"),
    rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]": _as_csv("an RData or RDS file", "R"),
    rb"\$FL[23]@\(#\)": _as_csv("an SPSS file", "pandas.read_spss"),
    rb"<stata_dta>|[\x6e-\x73][\1\2]\x01\0": _as_csv("a Stata file", "pandas.read_stata"),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": _as_csv("a SAS file", "pandas.read_sas"),
    rb"\x89HDF\r\n": _as_npz("an HDF5 file", "h5py"),
    rb"CDF[\1\2\5]": _as_npz("a NetCDF file", "xarray"),
    rb"SIMPLE  = {20}T": _as_npz("a FITS file", "astropy"),
    rb".{344}n[+i]1\0": _as_npz("a NIfTI image", "nibabel"),
    rb".{128}DICM\x02\0": _as_npz("a DICOM image", "pydicom"),
    rb"RIFF.{4}WAVE": _as_npz("a WAV recording", "scipy.io.wavfile"),
    rb"Octave-1-[LB]": "in Octave's binary format. Save it again with save -v7",
    rb".{257}ustar(\0|  \0)|7z\xbc\xaf|Rar!\x1a": "a tar, 7z or RAR archive. Unpack it first",
}
TEXT = {
    r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head\b)": "a web page, not data. Download the file itself again",
    r"(?i)\s*<(\?xml|!doctype)": _as_csv("XML", "pandas.read_xml") + ". If it was downloaded, it may be an error page",
    r"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    r"# Created by Octave": "in Octave's text format. Save it again with save -v7",
    r'[\s\[]*+\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*[-\d"]|\s*\[[^][]*+\]\s*\Z': _as_csv("JSON", "pandas.read_json"),
    r"\s*([;#].*\n)*+>.*\n\s*([A-Za-z*.-]{10,}[ \t]*$|[A-Z*.-]+\n\s*>)": _sequences("a FASTA"),
    r"@.*\n[A-Za-z]+\n\+": _sequences("a FASTQ"),
    r"# STOCKHOLM \d|CLUSTAL[ W]": _sequences("a Stockholm or Clustal"),
    r"##fileformat=VCF": _as_csv("a VCF file of variants", "bcftools query"),
    r"FANN_(FLO|FIX)_\d": "a FANN net, not data. Check the order of the arguments",
}


def unsupported(head: bytes, text: str) -> str | None:
    """The end of a sentence that refuses a file, from its first bytes and the same as text."""
    found = [what for mark, what in BINARY.items() if re.match(mark, head, re.DOTALL)]
    found += [what for mark, what in TEXT.items() if re.match(mark, text, re.MULTILINE)]
    return found[0] if found else None
