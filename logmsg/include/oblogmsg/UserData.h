// A pointer of the caller's own, which is neither freed nor serialized.
#pragma once

namespace oceanbase {
namespace logmessage {

class UserDataInterface {
  public:
    virtual ~UserDataInterface() = default;

    void *getUserData() const { return m_userData; }
    void setUserData(void *data) { m_userData = data; }

  private:
    void *m_userData = nullptr;
};

} // namespace logmessage
} // namespace oceanbase
