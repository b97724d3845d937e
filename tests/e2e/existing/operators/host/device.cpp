#include "operators.h"

const ops::Properties& ops::device_properties() {
  static const Properties properties{256};
  return properties;
}
