/* The release, for everything that tells it. */
#ifndef HOLDFAST_VERSION_H
#define HOLDFAST_VERSION_H

#define HF_VERSION "0.1.0"

#endif
