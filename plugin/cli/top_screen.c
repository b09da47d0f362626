#include "top_screen.h"

#include <string.h>
#include <wchar.h>

#include "holdfast/error.h"

struct glyph {
    size_t size;
    int columns;
    bool printable;
};

static struct glyph glyph_at(const char *text)
{
    mbstate_t state = {0};
    wchar_t character;
    const size_t room = strnlen(text, 8);
    const size_t size = mbrtowc(&character, text, room, &state);

    if (size == 0 || size > room)
        return (struct glyph){1, 1, false};
    /* Those of no width include the marks that reverse the direction of the text around them. */
    const int columns = wcwidth(character);
    return (struct glyph){size, HF_MAX(columns, 1), columns > 0};
}

/* Returns the end of as much of text as fits. */
static const char *fit(const char *text, int columns)
{
    for (struct glyph glyph; *text != '\0' && (glyph = glyph_at(text)).columns <= columns;) {
        text += glyph.size;
        columns -= glyph.columns;
    }
    return text;
}

static void put(struct hf_screen *screen, enum hf_tone tone, const char *text, const char *end)
{
    hf_buffer_put_uint(&screen->text, tone, 1);
    while (text < end) {
        const struct glyph glyph = glyph_at(text);

        hf_buffer_put(&screen->text, glyph.printable ? text : "?",
                      glyph.printable ? glyph.size : 1);
        screen->column += glyph.columns;
        text += glyph.size;
    }
}

static void pad_to(struct hf_screen *screen, int column)
{
    for (; screen->column < column; screen->column++)
        hf_buffer_put(&screen->text, " ", 1);
}

int hf_screen_columns(const char *text)
{
    int columns = 0;

    for (; *text != '\0'; text += glyph_at(text).size)
        columns += glyph_at(text).columns;
    return columns;
}

void hf_screen_cell(struct hf_screen *screen, enum hf_tone tone, int columns, const char *text)
{
    const int end = HF_MIN(screen->column + columns, screen->width);

    put(screen, tone, text, fit(text, end - screen->column));
    pad_to(screen, end);
}

void hf_screen_paragraph(struct hf_screen *screen, enum hf_tone tone, const char *text)
{
    const int indent = screen->column;

    for (const char *end; (end = fit(text, screen->width - indent)) != text;) {
        const char *space = *end != '\0' ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;

        if (space != NULL && space != text)
            end = space;
        pad_to(screen, indent);
        put(screen, tone, text, end);
        hf_screen_end_row(screen);
        text = end + strspn(end, " ");
    }
    if (screen->column > 0)
        hf_screen_end_row(screen);
}

void hf_screen_end_row(struct hf_screen *screen)
{
    hf_buffer_put(&screen->text, "\n", 1);
    screen->rows++;
    screen->column = 0;
}
