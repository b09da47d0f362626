/* Amounts as people read them: "4.2 MiB", "3 s", "2.5 days". */
#ifndef HOLDFAST_CLI_UNITS_H
#define HOLDFAST_CLI_UNITS_H

struct hf_phrase {
    char text[32];
};

struct hf_phrase hf_phrase_bytes(double bytes);
struct hf_phrase hf_phrase_duration(double seconds);

#endif
