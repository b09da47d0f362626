/* cppcheck reads no system header, so it is told the shape of these loops. */
#define json_object_foreach(object, key, value) while (((key) = next_key(object)) && ((value) = next_value(object)))
#define json_array_foreach(array, index, value) for ((index) = 0; ((value) = next_value(array)); (index)++)
