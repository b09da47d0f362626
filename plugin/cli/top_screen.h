/* Rows of text that fit a terminal's width, measured in the locale's encoding. */
#ifndef HOLDFAST_CLI_TOP_SCREEN_H
#define HOLDFAST_CLI_TOP_SCREEN_H

#include "holdfast/buffer.h"

/* These stand between characters in the text, and hold until the next or the end of the row. */
enum hf_tone {
    HF_TONE_PLAIN = 0x10,
    HF_TONE_STRONG,
    HF_TONE_FAINT,
    HF_TONE_HEADING,
    HF_TONE_GOOD,
    HF_TONE_WARNING,
    HF_TONE_BAD,
    HF_TONE_CHART,
    HF_TONES_END
};

/* Set width, and zero the rest. */
struct hf_screen {
    int width;
    int rows;              /* That have been ended. */
    int column;            /* Where the next character goes. */
    struct hf_buffer text; /* A newline ends each row. It has no other control characters. */
};

/* Both turn what the terminal would not show as a character into '?'. */

/* Exactly `columns` wide, padded or cut, as far as the row has room. */
void hf_screen_cell(struct hf_screen *screen, enum hf_tone tone, int columns, const char *text);
/* Goes on at the same column of further rows, breaking between words, and ends the last. */
void hf_screen_paragraph(struct hf_screen *screen, enum hf_tone tone, const char *text);

void hf_screen_end_row(struct hf_screen *screen);

int hf_screen_columns(const char *text);

#endif
