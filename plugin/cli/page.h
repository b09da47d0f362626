/* The status page, page.html, as built into the program. */
#ifndef HOLDFAST_CLI_PAGE_H
#define HOLDFAST_CLI_PAGE_H

extern const char hf_page_html[];

struct hf_page_policy {
    char text[320];
};

/* A Content-Security-Policy that allows the page's own style and script, and nothing else. */
struct hf_page_policy hf_page_policy(void);

#endif
