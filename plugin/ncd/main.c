/* holdfast-ncd: NCD wireless sensors, from a serial port to MQTT. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const int asked = argc == 2 && strcmp(argv[1], "--help") == 0;

    fputs("Usage: holdfast-ncd --device PATH|tcp://HOST[:PORT] [OPTION...]\n"
          "       holdfast-ncd decode < hex-frames\n",
          asked ? stdout : stderr);
    return asked ? EXIT_SUCCESS : 2;
}
