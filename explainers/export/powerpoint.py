"""PowerPoint export. Chrome lays out the HTML deck, and each measured box becomes a shape."""

import base64
import io
import re
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.lang import MSO_LANGUAGE_ID
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Emu

from explainers.export.slides import Deck

# In pixels, as in web/deck.css.
SLIDE_WIDTH = 1280
SLIDE_HEIGHT = 720

_EMU_PER_PIXEL = 9525
_TITLE_ONLY_LAYOUT_INDEX = 5  # among python-pptx's layouts
_TEXT_PADDING_PIXELS = 14  # so that a line that only just fits in Chrome fits in PowerPoint too
_FONT = "Arial"
_CHINESE_FONT = "Microsoft YaHei"
_MAX_PROPERTY_LENGTH = 255
_CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")

Box = dict[str, Any]  # as returned by `measureSlides` in web/deck.js


def build_powerpoint(deck: Deck, slide_boxes: list[list[Box]]) -> bytes:
    """Return the .pptx content. Text stays editable, and charts become images."""
    presentation = _create_widescreen_presentation()
    properties = presentation.core_properties
    properties.title = "".join(filter(str.isprintable, deck.title))[:_MAX_PROPERTY_LENGTH]
    properties.author = properties.last_modified_by = "Whybench"
    properties.comments = ""
    for boxes in slide_boxes:
        slide = presentation.slides.add_slide(presentation.slide_layouts[_TITLE_ONLY_LAYOUT_INDEX])
        for box in boxes:
            if "png" in box:
                _add_picture(slide, box)
            else:
                _add_text(slide, box)
    file = io.BytesIO()
    presentation.save(file)
    return file.getvalue()


def _create_widescreen_presentation() -> Any:
    """Stretch python-pptx's 4:3 template, with its layouts for slides that users add later."""
    presentation: Any = Presentation()
    scale = _to_emu(SLIDE_WIDTH) / presentation.slide_width
    presentation.slide_width = _to_emu(SLIDE_WIDTH)
    presentation.slide_height = _to_emu(SLIDE_HEIGHT)
    shapes = [
        shape
        for layout in (presentation.slide_master, *presentation.slide_layouts)
        for shape in layout.shapes
    ]
    bounds = [(shape.left, shape.top, shape.width, shape.height) for shape in shapes]
    for shape, (left, top, width, height) in zip(shapes, bounds, strict=True):
        shape.left = round(left * scale)
        shape.width = round(width * scale)
        shape.top = top
        shape.height = height
    return presentation


def _add_picture(slide: Any, box: Box) -> None:
    picture = slide.shapes.add_picture(io.BytesIO(base64.b64decode(box["png"])), *_get_bounds(box))
    picture.element.nvPicPr.cNvPr.set("descr", box["description"])


def _add_text(slide: Any, box: Box) -> None:
    is_title = box["role"] == "title"
    is_right_aligned = box["align"] == "right"
    shape = slide.shapes.title if is_title else slide.shapes.add_textbox(0, 0, 0, 0)
    shape.name = box["role"]
    padding = 0 if is_right_aligned else _TEXT_PADDING_PIXELS
    shape.left, shape.top, shape.width, shape.height = _get_bounds(box, padding)
    frame = shape.text_frame
    frame.word_wrap = True
    frame.auto_size = MSO_AUTO_SIZE.NONE
    frame.vertical_anchor = MSO_ANCHOR.TOP
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    for index, text in enumerate(box["paragraphs"]):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.alignment = PP_ALIGN.RIGHT if is_right_aligned else PP_ALIGN.LEFT
        paragraph.line_spacing = _to_emu(box["leading"])
        paragraph.space_before = _to_emu(box["gap"] if index else 0)
        _write_run(paragraph.add_run(), text, box)


def _write_run(run: Any, text: str, box: Box) -> None:
    run.text = text
    run.font.name = _FONT
    run.font.size = _to_emu(box["size"])
    run.font.bold = box["bold"]
    run.font.color.rgb = RGBColor(*box["color"])  # type: ignore[no-untyped-call]
    if _CHINESE_CHARACTER.search(text):
        run.font.language_id = MSO_LANGUAGE_ID.SIMPLIFIED_CHINESE
        properties = run.font._rPr  # python-pptx sets only the Latin font
        properties.append(properties.makeelement(qn("a:ea"), typeface=_CHINESE_FONT))


def _get_bounds(box: Box, padding: int = 0) -> list[Emu]:
    return list(map(_to_emu, (box["x"], box["y"], box["width"] + padding, box["height"])))


def _to_emu(pixels: float) -> Emu:
    return Emu(round(pixels * _EMU_PER_PIXEL))
