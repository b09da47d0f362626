/* Every sensor type, one row each. notation.h explains the shorthand, and families.h has what
 * several rows share. To add a type, add its row, a frame to test/data/ncd/frames.jsonl, and its
 * line from `holdfast-ncd types` to docs/ncd.md.
 *
 * Names and keys are spelt as NCD's library spells them, mistakes included: dashboards use them. */
#include "families.h"

// clang-format off

const struct hf_ncd_type hf_ncd_types[] = {
    {1, "Temperature/Humidity", ALWAYS(CLIMATE)},
    {2, "2 Channel Push Notification", ALWAYS(
        {"report_type", BIT(8, 5), .when = FIRMWARE_FROM(6),
         .labels = LABELS(NULL, {0, TEXT("Regular")}, {1, TEXT("Interrupt")})},
        {"input_1", U8(9)}, {"input_2", U8(10)})},
    {3, "ADC", ALWAYS({"input_1", U16(9)}, {"input_2", U16(11)})},
    {4, "Thermocouple", ALWAYS({"temperature", S32(9), .over = 100})},
    {5, "Gyro/Magneto/Temperature", ALWAYS(
        XYZ("accel", 9), XYZ("magneto", 18), {"gyro_x", S24(27)}, {"gyro_y", S24(30)},
        {"gyro_z", S24(33)}, {"temperature", S16(36)})},
    {6, "Temperature/Barometeric Pressure", ALWAYS(
        {"temperature", S16(9)}, {"absolute_pressure", U16(11), .over = 1000},
        {"relative_pressure", S16(13), .over = 1000}, {"altitude_change", S16(15), .over = 100})},
    {7, "Impact Detection", ALWAYS(
        {"acc_x1", S16(9)}, {"acc_x2", S16(11)}, {"acc_x", S16(13)}, {"acc_y1", S16(15)},
        {"acc_y2", S16(17)}, {"acc_y", S16(19)}, {"acc_z1", S16(21)}, {"acc_z2", S16(23)},
        {"acc_z", S16(25)}, {"temp_change", S16(27)})},
    {8, "Vibration", ALWAYS(RMS_MAX_MIN, {"temperature", S16(36)})},
    {9, "Proximity", ALWAYS({"proximity", U16(9)}, {"lux", U16(11), .over = 4})},
    {10, "Light", ALWAYS({"lux", U24(9)})},
    {12, "3-Channel Thermocouple", ALWAYS(THERMOCOUPLE(1), THERMOCOUPLE(2), THERMOCOUPLE(3))},
    {13, "Current Monitor", ALWAYS({"amps", U24(9), .over = 1000})},
    {14, "10-Bit 1-Channel 4-20mA", ALWAYS(
        {"adc", U16(9)}, {"mA", U16(9), .times = 20, .over = 998})},
    {15, "10-Bit 1-Channel ADC", ALWAYS(
        {"adc", U16(9)}, {"voltage", U16(9), .times = 0.00322265625})},
    {16, "Soil Moisture Sensor", EITHER(
        WHEN(FIRMWARE_FROM(6),
            {"adc1", U16(9)}, {"adc2", U16(11)}, {"vwc1", U16(13)}, {"vwc2", U16(15)},
            {"voltage1", U16(9), .times = 0.00322265625},
            {"voltage2", U16(11), .times = 0.00322265625}, {"percentage1", AS(SOIL_PERCENT, 9, 2)},
            {"percentage2", AS(SOIL_PERCENT, 11, 2)}),
        ELSE(
            {"adc1", U16(9)}, {"adc2", U16(11)}, {"voltage1", U16(9), .times = 0.00322265625},
            {"voltage2", U16(11), .times = 0.00322265625},
            {"percentage", AS(SOIL_PERCENT, 9, 2)}))},
    {17, "24-Bit AC Voltage Monitor", ALWAYS({"voltage", U24(9), .over = 1000})},
    {18, "Pulse/Frequency Meter", ALWAYS(
        {"frequency", U24(9), .over = 1000}, {"duty_cycle", U16(12), .over = 100})},
    {19, "2-Channel Current Monitor", ALWAYS({"channel_1", U24(9)}, {"channel_2", U24(13)})},
    {20, "Precision Pressure & Temperature (pA)", ALWAYS(
        {"pressure", S32(9), .over = 1000}, {"temperature", S16(13), .over = 100})},
    {21, "Differential Bidirectional Pressure Sensor", EITHER(
        WHEN(FIRMWARE_FROM(14),
            {"pressure", S16(9), .over = 1000}, {"temperature", S16(11), .over = 100},
            {"raw_adc", U32(13)}),
        WHEN(FIRMWARE_FROM(13),
            {"pressure", S16(9), .over = 1000}, {"temperature", S16(11), .over = 100},
            {"raw_adc", S16(13)}),
        ELSE({"pressure", S16(9), .over = 100}, {"temperature", S16(11), .over = 100}))},
    {22, "Voltage Detection Input", ALWAYS({"input", U8(9)})},
    {23, "2-Channel Thermocouple", ALWAYS(THERMOCOUPLE(1), THERMOCOUPLE(2))},
    {24, "Activity Detection", ALWAYS(ACTIVITY)},
    {25, "Asset Monitor", ALWAYS(ACTIVITY)},
    {26, "Pressure & Temperature Sensor (PSI)", ALWAYS(
        {"pressure", S32(9), .over = 100}, {"temperature", S16(13), .over = 100})},
    {27, "Environmental", ALWAYS(AIR("gas_resistance"))},
    {28, "3-Phase Current Sensor", ALWAYS(
        {"channel_1", U24(9)}, {"channel_2", U24(13)}, {"channel_3", U24(17)}),
        .traits = HF_NCD_LATE_RESULT},
    {29, "Linear Displacement Sensor", EITHER(
        FAILED(STATUS_ANY(0xFE), "Error found, invalid data"),
        WHEN(FIRMWARE_FROM(5), {"position", U16(9), .over = 100}),
        ELSE({"adc", U16(9)}, {"position", U16(9), .over = 1023, .percent = true}))},
    {30, "Structural Monitoring Sensor", ALWAYS(
        {"adc", U16(9)}, {"position", U16(9), .over = 1023, .percent = true})},
    {31, "Temperature/Humidity VOC Sensor", ALWAYS(CLIMATE, {"voc", U16(13)})},
    {32, "Particulate Matter Sensor", ALWAYS(PARTICULATES)},
    {33, "AC Current Detect Sensor", EITHER(
        WHEN(FIRMWARE_FROM(5), COUNTER("input", 9), {"input", BIT(17, 0)}, REPORT(18)),
        WHEN(FIRMWARE_FROM(4),
            {"current_detect", U8(9)}, {"total_uptime", U32(10)}, {"total_cycle_count", U32(14)}),
        ELSE({"input_1", U8(9)}))},
    {34, "Tank Level Sensor", ALWAYS({"level", U16(9)})},
    {35, "One Channel Counter", EITHER(
        WHEN(FIRMWARE_FROM(10),
            {"counter", U32(9)}, {"uptime", U32(13)}, {"input_status", BIT(17, 0)}, REPORT(18)),
        ELSE({"counts", U32(9)}))},
    {36, "Two Channel Counter", ALWAYS({"counts_1", U16(9)}, {"counts_2", U16(11)})},
    {37, "7 Channel Push Notification", ALWAYS(
        {"input_1", BIT(9, 0)}, {"input_2", BIT(9, 1)}, {"input_3", BIT(9, 2)},
        {"input_4", BIT(9, 3)}, {"input_5", BIT(9, 4)}, {"input_6", BIT(9, 5)},
        {"input_7", BIT(9, 6)}, {"adc_1", U16(10)}, {"adc_2", U16(12)})},
    {39, "RTD Temperature Sensor", ALWAYS(
        {"fault_status", AS(RTD_FAULT, 8, 1), .channels = 1, .when = FIRMWARE_FROM(6)},
        {"temperature", S32(9), .over = 100})},
    {40, "Vibration w/Time Domain (partial support)", ALWAYS(
        {"status", U8(8), .shift = 2, .labels = LABELS(NULL,
            {0, TEXT("Valid")}, {63, TEXT("Invalid Argument")},
            {62, TEXT("Internal Sensor Communication Failure")},
            {61, TEXT("Invalid Sensor Discovery")}, {60, TEXT("Invalid Length")},
            {59, TEXT("ASIC Test Failure")}, {58, TEXT("Device Initialization Failure")},
            {57, TEXT("Soft Reset Failure")})},
        {"reserve", U8(8)},
        {"data_type", U8(8), .mask = 3, .labels = LABELS(NULL,
            {0, TEXT("unknown")}, {1, TEXT("Acceleration")}, {2, TEXT("Velocity")},
            {3, TEXT("Time Domain")})},
        RMS_MAX_MIN, {"temperature", S16(36)}),
        .traits = HF_NCD_BARE_STREAMS},
    {41, "RPM", ALWAYS({"proximity", U16(9)}, {"rpm", U16(11), .over = 4})},
    {42, "0-24VDC Voltage Monitor", ALWAYS(
        {"adc", U16(9)}, {"voltage", U16(9), .times = 0.00122265625})},
    {44, "Wireless CO2 Gas Sensor", ALWAYS(
        {"CO2", U32(9), .over = 100}, {"humidity", U16(13), .over = 100},
        {"temperature", S16(15), .over = 100})},
    {45, "16-Bit 1-Channel Passive 4-20mA Current Receiver", ALWAYS(CURRENT_LOOP)},
    {46, "Motion Detection Sensor", ALWAYS({"input_1", U8(9)})},
    {47, "Wireless Tilt Sensor", ALWAYS(
        {"status", U8(8), .shift = 1,
         .labels = LABELS(TEXT("read_failure"), {0, TEXT("read_success")})},
        {"Roll", S16(9), .over = 100}, {"Pitch", S16(11), .over = 100})},
    {48, "16-Bit 1-Channel Active 4-20mA Current Loop Receiver", ALWAYS(CURRENT_LOOP)},
    {49, "6-Channel Thermocouple", ALWAYS(
        THERMOCOUPLE(1), THERMOCOUPLE(2), THERMOCOUPLE(3), THERMOCOUPLE(4), THERMOCOUPLE(5),
        THERMOCOUPLE(6))},
    {50, "Predictive Maintenance Sensor", ALWAYS(
        RMS_MAX_MIN, {"vibration_temperature", S16(36)},
        {"thermocouple_temperature", S32(38), .over = 100}, {"current", S24(42), .over = 1000})},
    {51, "24-Bit 6-Channel Current Monitor", ALWAYS(
        CT_CHANNEL("1", 9), CT_CHANNEL("2", 19), CT_CHANNEL("3", 29), CT_CHANNEL("4", 39),
        CT_CHANNEL("5", 49), CT_CHANNEL("6", 59))},
    {52, "16-Bit 2-Channel 4-20mA", ALWAYS(TWO_CURRENT_LOOPS)},
    {53, "Air Quality CO2 and Particulate Matter Sensor", ALWAYS(
        PARTICULATES, {"CO2", U32(53), .over = 100})},
    {54, "2-Channel RTD Temperature Sensor", ALWAYS(
        {"fault_status", AS(RTD_FAULT, 8, 1), .channels = 2, .when = FIRMWARE_FROM(6)},
        RTD(1), RTD(2))},
    {55, "3-Channel RTD Temperature Sensor", ALWAYS(
        {"fault_status", AS(RTD_FAULT, 8, 1), .channels = 3}, RTD(1), RTD(2), RTD(3))},
    {56, "2 Channel 0-10VDC Receiver", ALWAYS(
        {"adc1", S16(9)}, {"adc2", S16(11)}, {"VDC1", S16(9), .times = 0.00034122, .decimals = 2},
        {"VDC2", S16(11), .times = 0.00034122, .decimals = 2})},
    {58, "Tank Level v3", ALWAYS(
        {"filtered_range", U16(9)}, {"long_range_algorithm", U16(11)}, {"second_chance", U16(13)},
        {"second_reading", U16(15)}, {"compare_reading", U16(17)},
        {"short_range_algorithm", U16(19)}, {"trusted_reading", U16(21)}, {"final_filter", U16(23)},
        {"raw_final", U16(25)}, {"final_index", U16(27)})},
    {60, "Air Velocity and Precision Pressure & Temperature Sensor", ALWAYS(
        {"pressure", S32(9), .over = 1000}, {"temperature", S16(13), .over = 100},
        {"Air_Velocity", S16(15), .over = 1000})},
    {61, "pH and Temperature Sensor", ALWAYS(
        {"pH", S16(9), .over = 100}, {"Temp", S16(11), .over = 100})},
    {62, "ORP and Temperature Sensor", ALWAYS({"ORP", S16(9)}, {"Temp", S16(11), .over = 100})},
    {63, "ORP, pH and Temperature Sensor", ALWAYS(
        {"ORP", S16(9)}, {"Temp", S16(15), .over = 100}, {"pH", S16(13), .over = 100})},
    {64, "EC Salinity TDS and Temperature Sensor", ALWAYS(CONDUCTIVITY)},
    {65, "Dissolved Oxygen and Temperature Sensor", ALWAYS(
        {"DO", S32(9), .over = 100}, {"DO_Saturation", S32(13), .over = 100},
        {"Temp", S16(17), .over = 100})},
    {66, "EC and Dissolved Oxygen and Temperature Sensor", ALWAYS(
        CONDUCTIVITY, {"DO", S32(23), .over = 100}, {"DO_Saturation", S32(27), .over = 100},
        {"Temp_DO", S16(31), .over = 100})},
    {67, "PAR Sensor", ALWAYS({"PAR", S32(9), .over = 100})},
    {69, "Soil Moisture Temperature EC Sensor", ALWAYS(
        {"Moisture", S32(9), .over = 100}, {"Temperature", S32(13), .over = 100},
        {"EC", S32(17), .over = 100})},
    {71, "3 Channel Soil Moisture Temperature and EC Sensor", ALWAYS(
        SOIL_PROBE("1", 9), SOIL_PROBE("2", 25), SOIL_PROBE("3", 41))},
    {72, "SDI-12 Wireelss", ALWAYS(SDI_PROBE("", 9))},
    {74, "Wireless Temp Humidity Pressure Air quality Sensor V2", EITHER(
        WHEN(FIRMWARE_FROM(2), AIR_V2(UNSIGNED)),
        ELSE(AIR_V2(LITTLE_ENDIAN)))},
    {75, "Siemens Air Velocity Probe", ALWAYS(CURRENT_LOOP, {"Velocity", S32(13), .over = 100})},
    {76, "Wireless CO Sensor", ALWAYS(CLIMATE, {"co_ppm", U16(13)})},
    {77, "3 Channel SDI-12 Wireelss", ALWAYS(
        SDI_PROBE("_1", 9), SDI_PROBE("_2", 19), SDI_PROBE("_3", 29))},
    {78, "Oil Particulate Counter Sensor", EITHER(
        WHEN(FIRMWARE_FROM(4),
            OIL_PARTICLES, {"non_ferro_particles_800_1600_um", U32(49), .over = 100},
            {"non_ferro_particles_gt_1600_um", U32(53), .over = 100},
            {"non_ferro_particles_total", U32(57), .over = 100},
            {"ferro_particles_total_24h", U32(61), .over = 100},
            {"non_ferro_particles_total_24h", U32(65), .over = 100},
            {"ferro_concentration", U32(69), .over = 100},
            {"non_ferro_concentration", U32(73), .over = 100}, {"flow", U32(77), .over = 100}),
        ELSE(OIL_PARTICLES))},
    {79, "Oil Analysis Sensor", ALWAYS(
        {"dynamic_viscosity", S32(9), .over = 100}, {"density", S32(13), .over = 100},
        {"dialectric_constant", S32(17), .over = 100}, {"temperature", S32(21), .over = 100},
        {"saturability", S32(25), .over = 100}, {"moisture_content", S32(29), .over = 100},
        {"water_content", S32(33), .over = 100}, {"kinematic_viscosity_40c", S32(37), .over = 100},
        {"kinematic_viscosity_100c", S32(41), .over = 100})},
    {80, "One Channel Vibration Plus", VIBRATION_PLUS(vibration)},
    {81, "Two Channel Vibration Plus", TWO_PROBE_VIBRATION_PLUS},
    {82, "Condition Based/Predictive Maintenance Sensor", ONE_PROBE(maintenance,
        {"Ext_temperature", S32(13), .over = 100}, {"Current", S32(17), .over = 1000},
        VIBRATION_AXES("", 21, 1))},
    {84, "Type 84 - Standalone Smart Vibration Sensor", VIBRATION_PLUS(vibration)},
    {87, "Gen 4 One Channel Wireless Current Sensor", ALWAYS(
        {"ct1_rms", U32(9)}, {"ct1_peak_1_freq", U16(13)}, {"ct1_peak_2_freq", U16(15)},
        {"ct1_peak_3_freq", U16(17)})},
    {88, "1 Channel Ultrasound Vibration Sensor", ALWAYS(ULTRASOUND("", 9))},
    {89, "2 Channel Ultrasound Vibration Sensor", ALWAYS(
        ULTRASOUND("c1_", 9), ULTRASOUND("c2_", 15))},
    {90, "DC Current Sensor", ALWAYS({"raw_adc", U16(9)}, {"amps", U32(11), .over = 10})},
    {91, "Wireless Air Velocity Sensor HVAC", ALWAYS({"velocity_mps", S16(9), .over = 1000})},
    {92, "Sound Sensor", ALWAYS({"sound", S8(12), .over = 100})},
    {93, "Oil Temperature and Moisture Sensor", ALWAYS(
        {"temperature", S16(9), .over = 100}, {"dielectic_const", U16(11), .over = 100},
        {"error", U8(8), .shift = 1,
         .labels = LABELS(NULL, {0, OIL_ERRORS("read_failed")}, {1, OIL_ERRORS("addr_failed")})})},
    {95, "16-Bit 1-Channel 0-24VDC Receiver", ALWAYS(DC_VOLTAGE)},
    {96, "16-Bit 1-Channel 0-48VDC Receiver", ALWAYS(DC_VOLTAGE)},
    {97, "One channel Dynamic Ultrasound vibration Sensor", DYNAMIC_ULTRASOUND(
        ULTRASOUND_PEAKS("", 14))},
    {98, "Two channel Dynamic Ultrasound vibration Sensor", DYNAMIC_ULTRASOUND(
        ULTRASOUND_PEAKS("c1_", 14), ULTRASOUND_PEAKS("c2_", 24))},
    {99, "Laser Sensor", ALWAYS({"distance", U16(9)})},
    {101, "Pro Vibration", EITHER(
        STREAM(FIRMWARE_FROM(1), pro),
        {.stream = &hf_ncd_early_pro_stream}),
        .traits = HF_NCD_NAMELESS},
    {102, "Single-channel voltage stream", EITHER(
        {.stream = &hf_ncd_voltage_stream}),
        .traits = HF_NCD_NAMELESS},
    {103, "Custom Wireless Accelerometer Sensor", EITHER(
        {MODE_IS(1), BYTE(10, 0, 0), .stream = &hf_ncd_accelerometer_stream},
        {MODE_IS(2), BYTE(10, 0, 0), .stream = &hf_ncd_gyro_stream})},
    {105, "1 Channel Automatic Luber With Ultrasound Vibration Sensor", ALWAYS(ULTRASOUND("", 9))},
    {106, "2 Channel Automatic Luber With Ultrasound Vibration Sensor", ALWAYS(
        ULTRASOUND("c1_", 9), ULTRASOUND("c2_", 15))},
    {107, "16-Bit 4-Channel 4-20mA", ALWAYS(
        {"adc1", S16(9)}, {"adc2", S16(11)}, {"adc3", S16(13)}, {"adc4", S16(15)},
        {"ma1", S16(17), .over = 100}, {"ma2", S16(19), .over = 100}, {"ma3", S16(21), .over = 100},
        {"ma4", S16(23), .over = 100})},
    {108, "Machine Uptime Monitoring Sensor", EITHER(
        WHEN(FIRMWARE_FROM(5), MACHINE_UPTIME, REPORT(50), ACCELEROMETER_ERROR),
        ELSE(MACHINE_UPTIME, ACCELEROMETER_ERROR))},
    {109, "Wireless Custom Solar Sensor", ALWAYS(
        {"illuminance", U32(9)}, {"total_solar_radiation", U16(13)},
        {"ultraviolet_radiation", U16(15)})},
    {110, "One Channel Vibration Plus v4", VIBRATION_PLUS_V4},
    {111, "Two Channel Vibration Plus v4", EITHER(
        FAILED(STATUS_IS(0x06, 6), NULL),
        STREAM(MODE_IS(1), vibration_v4),
        WHEN(MODE_UP_TO(3),
            V4_MODE, PROBE("s1_", 10), VIBRATION_AXES("1", 13, 1), {"rpm_1", U16(55)},
            PROBE("s2_", 57), VIBRATION_AXES("2", 60, 1), {"rpm_2", U16(102)})),
        .traits = V4_TRAITS | HF_NCD_OTN_IS_INI | HF_NCD_TWO_PROBES | HF_NCD_EMPTY_STREAMS},
    {112, "Condition Based/Predictive Maintenance Sensor v4", ONE_PROBE_V4(
        {"ext_temperature", S32(13), .over = 100}, {"current", S32(17), .over = 1000},
        VIBRATION_AXES("", 21, 1), {"rpm", U16(63)}),
        .traits = V4_TRAITS},
    {114, "Standalone Smart Vibration Sensor v4", VIBRATION_PLUS_V4},
    {115, "One Channel Ultrasound Sensor Gen 4", EITHER(
        WHEN(STATUS_IS(0xFE, 0), ULTRASOUND_GEN_4("basic")),
        ELSE(
            ULTRASOUND_GEN_4("detailed"), {"peak_mV", U32(17), .over = 1000},
            {"ultrasound_peak_dBuV", U16(21)}, {"peak_to_peak_mV", U32(23), .over = 1000},
            {"ultrasound_peak_to_peak_dBuV", U16(27)}, {"crest_factor_dB", U16(29), .over = 100},
            {"temperature", S16(31), .over = 100}, {"freq_1", U16(33)}, {"freq_2", U16(35)},
            {"freq_3", U16(37)}))},
    {117, "Custom Vibration Sensor PPV", EITHER(
        FAILED(STATUS_ANY(0x02), UNATTACHED),
        STREAM(MODE_IS(1), ppv),
        WHEN(MODE_IS(0),
            {"mode", U8(9)}, {"msg_type", U8(10), .labels = hf_ncd_ppv_labels}, {"odr", U16(11)},
            {"temperature", S16(13), .over = 100}, PPV_AXIS("x", 15), PPV_AXIS("y", 29),
            PPV_AXIS("z", 43)))},
    {118, "Dual Pressure and Temperature Sensor", ALWAYS(
        {"pressure_s1", S32(9), .over = 100}, {"temperature_s1", S16(13), .over = 100},
        {"pressure_s2", S32(15), .over = 100}, {"temperature_s2", S16(19), .over = 100},
        {"error_s1", IS(TEXT("Error: Sensor Probe 1 communication error")),
         .when = STATUS_ANY(0x02)},
        {"error_s2", IS(TEXT("Error: Sensor Probe 2 communication error")),
         .when = STATUS_ANY(0x04)})},
    {119, "Machine Runtime Hour Meter", EITHER(
        WHEN(STATUS_ANY(0x04),
            HOUR_METER("Enabled"), {"data", AS(TRIPLES, 32, 60)}, HOUR_METER_ERROR),
        ELSE(HOUR_METER("Disabled"), HOUR_METER_ERROR))},
    {120, "Wireless H2S Sensor", ALWAYS(
        {"ppm", U16(9)}, {"temperature", S16(11), .over = 100},
        {"humidity", S16(13), .over = 100})},
    {121, "Wireless Wood Moisture Sensor", ALWAYS(
        {"wood_type", U8(9)}, {"temperature", S16(10), .over = 100},
        {"humidity", U16(12), .over = 100}, {"wood_moisture", U16(14), .over = 100},
        {"wood_resistance", U64(16), .over = 100})},
    {122, "Wireless 4-20mA Current Splitter", ALWAYS(TWO_CURRENT_LOOPS)},
    {123, "3 Channel Production Counter", ALWAYS(THREE_COUNTERS("digital_input"))},
    {124, "Wireless EH Flow Sensor", ALWAYS(
        {"volume_flow", S32(9), .over = 100}, {"conductivity", U32(13)},
        {"flow_velocity", S32(17), .over = 100}, {"pressure", S32(21), .over = 100},
        {"total_flow_1", S64(25), .over = 100}, {"total_flow_2", S64(33), .over = 100},
        {"total_flow_3", S64(41), .over = 100}, {"battery_life", U16(49)},
        {"battery_state", U8(51)}, {"total_flow_1_raw", AS(BYTES, 25, 8)},
        {"total_flow_2_raw", AS(BYTES, 33, 8)}, {"total_flow_3_raw", AS(BYTES, 41, 8)})},
    {125, "2 Channel OEE AC Current Production Monitor Sensor", ALWAYS(
        COUNTER("input_1", 9), COUNTER("input_2", 17), {"input_1", BIT(25, 0)},
        {"input_2", BIT(25, 1)}, REPORT(26))},
    {126, "3 Channel OEE AC Current Production Monitor Sensor", ALWAYS(THREE_COUNTERS("input"))},
    {128, "Wireless Water Detect Sensor", ALWAYS({"water_detect", U8(9)}, {"raw_value", U16(10)})},
    {180, "C1D2 One Channel Vibration Plus", VIBRATION_PLUS(vibration)},
    {181, "C1D2 Two Channel Vibration Plus", TWO_PROBE_VIBRATION_PLUS},
    {200, "4-20mA Pass Through", ALWAYS(
        {"adc1", S16(9)}, {"adc2", S16(11)}, {"dac1", S16(13)}, {"mA1", S16(9), .over = 100},
        {"raw_adc", S16(11)}, {"raw_dac", S16(13)})},
    {202, "Wireless Weather Station", ALWAYS(
        {"Temp", S32(9), .over = 100}, {"Humid", S32(13), .over = 100},
        {"Pressure", S32(17), .over = 100}, {"WindSpd", S32(21), .over = 100},
        {"WindDir", S32(25), .over = 100}, {"reserve", U8(8)})},
    {211, "DO and Flow Sensor", EITHER(
        WHEN(MODE_IS(0), {"msg_type", IS(TEXT("regular"))}, OXYGEN(10)),
        WHEN(BYTE(11, 1, 1), SOLENOID("on"), OXYGEN(12), {"flow_rate", U32(26)}),
        ELSE(SOLENOID("off"), OXYGEN(12)))},
    {217, "Wireless Weight Scale", EITHER(
        WHEN(FIRMWARE_FROM(9), SCALE, LOAD_CELL_ERROR(STATUS_ANY(0x02))),
        WHEN(FIRMWARE_FROM(5), SCALE, LOAD_CELL_ERROR(STATUS_IS(0xFF, 254))),
        ELSE({"weight", S32(9), .over = 100}, LOAD_CELL_ERROR(STATUS_IS(0xFF, 254))))},
    {270, "Custom Salinity DO sensor", ALWAYS(
        {"sensor_status", U8(9)}, {"do_temperature_1", S16(10), .over = 100},
        {"do_temperature_2", S16(12), .over = 100}, {"do_temperature_3", S16(14), .over = 100},
        {"do_temperature_4", S16(16), .over = 100}, {"ec_temperature_1", S16(18), .over = 100},
        {"ec_temperature_2", S16(20), .over = 100}, {"ec_temperature_3", S16(22), .over = 100},
        {"ec_temperature_4", S16(24), .over = 100}, {"do_saturation_perc_1", U16(26), .over = 100},
        {"do_saturation_perc_2", U16(28), .over = 100},
        {"do_saturation_perc_3", U16(30), .over = 100},
        {"do_saturation_perc_4", U16(32), .over = 100}, {"do_ppm_1", U16(34), .over = 100},
        {"do_ppm_2", U16(36), .over = 100}, {"do_ppm_3", U16(38), .over = 100},
        {"do_ppm_4", U16(40), .over = 100}, {"do_mgl_1", U16(42), .over = 100},
        {"do_mgl_2", U16(44), .over = 100}, {"do_mgl_3", U16(46), .over = 100},
        {"do_mgl_4", U16(48), .over = 100}, {"ec_conductivity_1", U16(50), .over = 100},
        {"ec_conductivity_2", U16(52), .over = 100}, {"ec_conductivity_3", U16(54), .over = 100},
        {"ec_conductivity_4", U16(56), .over = 100}, {"ec_salinity_ppt_1", U64(58), .over = 100},
        {"ec_salinity_ppt_2", U64(66), .over = 100}, {"ec_salinity_ppt_3", U64(74), .over = 100},
        {"ec_salinity_ppt_4", U64(82), .over = 100}, {"ec_tds_1", U32(90), .over = 100},
        {"ec_tds_2", U32(94), .over = 100}, {"ec_tds_3", U32(98), .over = 100},
        {"ec_tds_4", U32(102), .over = 100})},
    {502, "Custom Environmental Sensor", EITHER(
        WHEN(STATUS_IS(0xFF, 170),
            {"sound0", U8(9)}, {"sound1", U8(10)}, {"sound2", U8(11)}, {"sound3", U8(12)},
            {"sound4", U8(13)}, {"sound5", U8(14)}, {"sound6", U8(15)}, {"sound7", U8(16)},
            {"sound8", U8(17)}, {"sound9", U8(18)}, {"sound10", U8(19)}, {"sound11", U8(20)},
            {"sound12", U8(21)}, {"sound13", U8(22)}, {"sound14", U8(23)}, {"sound15", U8(24)},
            {"sound16", U8(25)}, {"sound17", U8(26)}),
        ELSE(AIR("gas_resistance"), {"light", U16(25)}, {"sound", U8(27)}))},
    {505, "Custom SAP 1-Channel Current Monitor", ALWAYS(SAP_CHANNEL("1", 9))},
    {506, "Custom SAP 3-Channel Current Monitor", ALWAYS(
        SAP_CHANNEL("1", 9), SAP_CHANNEL("2", 21), SAP_CHANNEL("3", 33))},
    {507, "Custom SAP 7-Channel Current Monitor", ALWAYS(
        SAP_CHANNEL("1", 9), SAP_CHANNEL("2", 21), SAP_CHANNEL("3", 33), SAP_CHANNEL("4", 45),
        SAP_CHANNEL("5", 57), SAP_CHANNEL("6", 69), SAP_CHANNEL("7", 81))},
    {510, "GreenLight", ALWAYS({"mA", U16(9), .over = 100})},
    {515, "Multi-Channel Current Sensor", EITHER(
        {.stream = &hf_ncd_current_stream}),
        .traits = HF_NCD_BANKED},
    {518, "Custom Air Velocity", ALWAYS(
        {"pressure", S32(9), .over = 100}, {"temperature", S16(13), .over = 100},
        {"velocity", S16(15), .over = 1000})},
    {519, "Type 519 - Vibration", ONE_PROBE(vibration_adc,
        {"adc_1_raw", U16(13)}, {"adc_2_raw", U16(15)}, VIBRATION_AXES("", 17, 1))},
    {520, "Type 520 - 6 Channel Current Temperature and Humidity", ALWAYS(
        {"current_1_ma", U32(9)}, {"frequency_1", U16(13)}, {"current_2_ma", U32(15)},
        {"frequency_2", U16(19)}, {"current_3_ma", U32(21)}, {"frequency_3", U16(25)},
        {"current_4_ma", U32(27)}, {"frequency_4", U16(31)}, {"current_5_ma", U32(33)},
        {"frequency_5", U16(37)}, {"current_6_ma", U32(39)}, {"frequency_6", U16(43)},
        {"humidity", U16(45), .over = 100}, {"temperature", S16(47), .over = 100})},
    {521, "Type 521 - 3 Channel Light Sensor", ALWAYS(
        {"lux_1", U16(9)}, {"temp_1", S16(11), .over = 100}, {"ext_temp_1", S16(13), .over = 100},
        {"lux_2", U16(15)}, {"temp_2", S16(17), .over = 100}, {"ext_temp_2", S16(19), .over = 100},
        {"lux_3", U16(21)}, {"temp_3", S16(23), .over = 100},
        {"ext_temp_3", S16(25), .over = 100})},
    {524, "SDI Multi Soil Probe", ALWAYS(
        {"moisture_1", U16(9), .over = 100}, {"temp_1", S16(11), .over = 100},
        {"moisture_2", U16(13), .over = 100}, {"temp_2", S16(15), .over = 100},
        {"moisture_3", U16(17), .over = 100}, {"temp_3", S16(19), .over = 100},
        {"moisture_4", U16(21), .over = 100}, {"temp_4", S16(23), .over = 100},
        {"moisture_5", U16(25), .over = 100}, {"temp_5", S16(27), .over = 100},
        {"moisture_6", U16(29), .over = 100}, {"temp_6", S16(31), .over = 100})},
    {531, "Custom Noise Sensor", EITHER(
        STREAM(MODE_IS(1), noise),
        WHEN(FIRMWARE_FROM(2),
            {"mode", U8(9)}, {"sample_rate", U8(10)}, {"rms_dba", U8(11)}, {"c1_dba", U8(12)},
            {"c1_freq", U16(13)}, {"c2_dba", U8(15)}, {"c2_freq", U16(16)}, {"c3_dba", U8(18)},
            {"c3_freq", U16(19)}),
        ELSE(
            {"noise_db", U8(9)}, {"peak_freq_1", U16(10)}, {"peak_freq_2", U16(12)},
            {"peak_freq_3", U16(14)}))},
    {535, "Custom Wireless CO2 Gas Sensor", ALWAYS(CLIMATE, {"co2", U16(13)})},
    {536, "Wireless Oxygen Flow Meter", ALWAYS(
        {"error_status", U8(9)}, {"s1_oxygen_temp", S16(10), .over = 100},
        {"s2_oxygen_temp", S16(12), .over = 100}, {"s3_oxygen_temp", S16(14), .over = 100},
        {"s4_oxygen_temp", S16(16), .over = 100}, {"s1_saturation_percent", U32(18), .over = 100},
        {"s2_saturation_percent", U32(22), .over = 100},
        {"s3_saturation_percent", U32(26), .over = 100},
        {"s4_saturation_percent", U32(30), .over = 100}, {"s1_oxigen_ppm", U32(34), .over = 100},
        {"s2_oxigen_ppm", U32(38), .over = 100}, {"s3_oxigen_ppm", U32(42), .over = 100},
        {"s4_oxigen_ppm", U32(46), .over = 100}, {"s1_oxigen_mg_l", U32(50), .over = 100},
        {"s2_oxigen_mg_l", U32(54), .over = 100}, {"s3_oxigen_mg_l", U32(58), .over = 100},
        {"s4_oxigen_mg_l", U32(62), .over = 100}, {"s1_flow_rate", U32(66), .over = 100},
        {"s2_flow_rate", U32(70), .over = 100}, {"s3_flow_rate", U32(74), .over = 100},
        {"s4_flow_rate", U32(78), .over = 100}, {"s1_solenoid_status", U8(82)},
        {"s2_solenoid_status", U8(83)}, {"s3_solenoid_status", U8(84)},
        {"s4_solenoid_status", U8(85)})},
    {537, "Type 537 - Custom Standalone Smart Vibration Sensor", VIBRATION_PLUS(maintenance)},
    {538, "One Channel Vibration Plus", VIBRATION_PLUS(maintenance)},
    {539, "RS485 Modbus Wireless Converter", ALWAYS(
        {"subdevice_type", U8(9)}, {"number_of_registers", U8(10)}, {"status_24_31", U8(11)},
        {"status_16_23", U8(12)}, {"status_8_15", U8(13)}, {"status_0_7", U8(14)},
        {"data", REST(15)})},
    {540, "Wireless Ultrasonic Flow Meter FD-Q32C", ALWAYS(
        {"raw_adc", U16(9)}, {"ma", U16(11), .over = 100}, {"flow_ltr_min", U32(13), .over = 100})},
    {541, "Custom Inline Flow Sensor", ALWAYS(
        TWO_CURRENT_LOOPS, {"flow_1", S32(17), .over = 100}, {"flow_2", S32(21), .over = 100})},
    {542, "Custom LWGY Flow Sensor", ALWAYS(
        {"frequency", U16(9)}, {"vol_flow", U16(11), .over = 100})},
    {543, "Custom Seismic Vibration Sensor", EITHER(
        FAILED(STATUS_ANY(0x02), UNATTACHED),
        STREAM(MODE_IS(1), seismic),
        WHEN(MODE_UP_TO(3),
            {"mode", U8(9)}, {"msg_type", IS(TEXT("regular"))},
            {"odr", U8(10), .labels = LABELS(NULL, {3, TEXT("32.25Hz")}, {4, TEXT("62.5Hz")},
            {5, TEXT("125Hz")}, {6, TEXT("250Hz")}, {7, TEXT("500Hz")})},
            {"temperature", S16(11), .over = 100}, VIBRATION_AXES("", 13, 100))),
        .traits = V4_TRAITS},
    {545, "Fox Thermal Flow Sensor", EITHER(
        WHEN(FIRMWARE_FROM(2),
            {"sensor_read", U8(8), .shift = 1,
             .labels = LABELS(TEXT(""), {0, TEXT("valid_data")}, {2, TEXT("invalid_data")})},
            THERMAL_FLOW, {"sensor_fw_ver", U16(32), .over = 10}, {"model_status", U8(34)},
            {"calib_valid_res", U32(36), .over = 100}, {"meter_serial_num", AS(BYTES, 40, 4)}),
        ELSE(THERMAL_FLOW))},
    {554, "Custom 400-50,000 PPM CO2 Sensor", EITHER(
        WHEN(STATUS_IS(0xFF, 1),
            {"status", AS(CO2_FLAGS, 9, 1)}, {"co2_ppm", IS(TEXT("invalid_data"))}),
        ELSE({"status", AS(CO2_FLAGS, 9, 1)}, {"co2_ppm", S32(10)}))},
    {1010, "RS232 Wireless Converter", ALWAYS({"data", REST(9)})},
    {1011, "RS485 Wireless Converter", ALWAYS({"data", REST(9)})},
    {10000, "4-Relay", ALWAYS(
        {"relay_1", BIT(9, 0)}, {"relay_2", BIT(9, 1)}, {"relay_3", BIT(9, 2)},
        {"relay_4", BIT(9, 3)})},
    {10006, "4-Channel 4-20 mA Input", ALWAYS(
        {"channel_1", U16(9), .over = 100}, {"channel_2", U16(11), .over = 100},
        {"channel_3", U16(13), .over = 100}, {"channel_4", U16(15), .over = 100})},
    {10007, "4-Channel Current Monitor", ALWAYS(
        {"channel_1", U24(9), .over = 1000}, {"channel_2", U24(12), .over = 1000},
        {"channel_3", U24(15), .over = 1000}, {"channel_4", U24(18), .over = 1000})},
    {10012, "2-Relay + 2-Input", ALWAYS(
        {"relay_1", BIT(9, 0)}, {"relay_2", BIT(9, 1)}, {"input_1", BIT(10, 0)},
        {"input_2", BIT(10, 1)})},
};

// clang-format on

const size_t hf_ncd_type_count = HF_COUNT(hf_ncd_types);
