"""The files of a multipart form, taken from a request's body on disk."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, MultipartParser, MultipartState

from theramark.errors import InputError
from theramark.readers import limits
from theramark.wording import quoted
from theramark_backend.uploads.manifest import Name

_NAME = TypeAdapter[str](Name)
_PIECE = 2**20
_BROKEN = "The upload is no complete form of files. Send it again."


def form_files(body: Path, content_type: str) -> list[tuple[str, Path]]:
    """Each file's name, and its place beside `body`. No name has a say in that place."""
    files: list[tuple[str, Path]] = []

    def keep(file: File) -> None:
        if file.in_memory:
            file.flush_to_disk()
        file.close()
        assert file.actual_file_name is not None
        files.append((_name_of(file), Path(file.actual_file_name.decode())))
        limits.check_files("The upload", len(files))

    config = {"UPLOAD_DIR": str(body.parent), "UPLOAD_DELETE_TMP": False}
    try:
        form = create_form_parser({"Content-Type": content_type.encode()}, None, keep, config)
        with body.open("rb") as stream:
            while piece := stream.read(_PIECE):
                form.write(piece)
    except FormParserError as error:
        raise InputError(_BROKEN) from error
    is_whole = isinstance(form.parser, MultipartParser) and form.parser.state == MultipartState.END
    if not (files and is_whole):
        raise InputError(_BROKEN)
    body.unlink()
    return files


def _name_of(file: File) -> str:
    name = (file.file_name or b"").decode(errors="replace")
    try:
        return _NAME.validate_python(name)
    except ValidationError as error:
        raise InputError(
            f"The file name {quoted(name)} is empty, too long or has a control character. "
            "Rename the file."
        ) from error
