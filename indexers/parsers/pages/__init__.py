"""From words that are placed on pages, by a PDF or by OCR, to headings, paragraphs and tables."""
